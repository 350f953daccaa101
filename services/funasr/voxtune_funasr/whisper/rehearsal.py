"""Keeps a model from forgetting ordinary speech while it learns something narrow.

Every update also takes a few synthetic sentences, on which the model is pulled toward what it predicted before tuning.
A whole predicted distribution tells more than a transcript does, so sixteen sentences are enough.
"""

from collections.abc import Iterator
from importlib.resources import files

import torch
from torch import Tensor

from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Example
from voxtune_funasr.whisper.bases import SAMPLE_RATE, WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.features import encode, restored_mel, stored_mel, window_features
from voxtune_funasr.whisper.long_form import Joiner, Utterance
from voxtune_funasr.whisper.losses import joined_labels
from voxtune_funasr.whisper.network import Whisper

# Against the loss on the user's clips.
WEIGHT = 10.0
# How many of the likeliest tokens are remembered at each position.
REMEMBERED_TOKENS = 32
JOINED_WINDOWS = 12


@torch.no_grad()
def rehearsal_examples(network: Whisper, base: Pretrained, encoded: bool) -> list[Example]:
    """`network` must still be untuned. The sentences always fill the 30 s window, as they will in use."""
    vocabulary, examples = base.vocabulary, []
    for text, samples in _sentences():
        tokens = torch.tensor(vocabulary.sequence(text, "en"))
        audio = encode(network, samples)
        logits = network(tokens[None, :-1].to(audio.device), audio, encoded=True, skip=vocabulary.prompt_length - 1)
        tensors = {
            "tokens": tokens,
            **_remembered(logits[0]),
            **({"states": audio[0].half().cpu()} if encoded else stored_mel(samples, network.size.num_mel_bins)),
        }
        examples.append(Example(tensors, WINDOW_SECONDS))
    return examples


@torch.no_grad()
def joined_rehearsal_examples(network: Whisper, base: Pretrained, encoded: bool) -> list[Example]:
    """The same, in windows of several sentences, some with timestamps and earlier text."""
    joiner, examples = Joiner(base, JOINED_WINDOWS), []
    windows = [each for text, sound in _sentences() for each in joiner.add(Utterance(text, "en", sound.numpy()))]
    for window in (each for each in (*windows, *joiner.finish()) if each.has_speech):
        labels = joined_labels(window, base.vocabulary)
        features = window_features(window, network.size.num_mel_bins, network if encoded else None)
        batch = moved(collate([Example(labels | features, WINDOW_SECONDS)], {}), network.encoder.conv1.weight.device)
        audio = batch["states"].float() if encoded else restored_mel(batch, WINDOW_SECONDS)
        remembered = _remembered(network(batch["tokens"][:, :-1], audio, encoded, skip=0)[0])
        # Earlier text is only given. From the start token on, the language is remembered too.
        remembered["remembered_shares"][: window.tokens.index(base.vocabulary.start)] = 0
        examples.append(Example(labels | features | remembered, WINDOW_SECONDS))
    return examples


def _remembered(logits: Tensor) -> dict[str, Tensor]:
    likeliest = logits.softmax(dim=-1).topk(REMEMBERED_TOKENS)
    return {"remembered_tokens": likeliest.indices.cpu(), "remembered_shares": likeliest.values.cpu()}


def is_rehearsal(batch: Batch) -> bool:
    return "remembered_tokens" in batch


def rehearsal_loss(logits: Tensor, batch: Batch) -> Tensor:
    """The divergence from the remembered predictions, summed over tokens.

    The remembered shares add up to less than 1, so this is the generalised Kullback-Leibler divergence, which is still
    0 only where the two agree. Padding has shares of 0.
    """
    shares = batch["remembered_shares"]
    predicted = logits.float().log_softmax(dim=-1).gather(-1, batch["remembered_tokens"])
    divergence = torch.xlogy(shares, shares) - shares * predicted - shares + predicted.exp()
    return WEIGHT * (divergence * (shares > 0)).sum()


def _sentences() -> Iterator[tuple[str, Tensor]]:
    # Imported here, so that a step can be benchmarked on a machine without the audio libraries.
    from voxtune_common.audio import decode, resample

    folder = files(__package__) / "sentences"
    for row in (folder / "metadata.csv").read_text(encoding="utf-8").splitlines():
        name, text = row.split("|")
        with (folder / name).open("rb") as file:
            audio = decode(file)  # type: ignore[arg-type]
        yield text, torch.from_numpy(resample(audio.samples, audio.rate, SAMPLE_RATE))
