"""What Whisper learns from a clip, and from a window of joined clips."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from voxtune_common.training.recipe import Batch
from voxtune_funasr.whisper.long_form import JoinedWindow
from voxtune_funasr.whisper.vocabulary import Vocabulary

NO_TOKEN = -1


def text_loss(logits: Tensor, targets: Tensor) -> Tensor:
    flat = logits.flatten(0, 1).float()
    return functional.cross_entropy(flat, targets.flatten(), ignore_index=NO_TOKEN, reduction="sum")


def open_ended_loss(logits: Tensor, targets: Tensor, end: int, may_follow: Tensor) -> Tensor:
    """After a clip's last word, any token of the mask `may_follow` is as right as the end.

    Lone clips would teach the model to stop at the first long pause. Joined windows teach it when to stop.
    """
    ends = targets == end
    last = logits.gather(1, ends.int().argmax(dim=1)[:, None, None].expand(-1, -1, logits.size(2)))[:, 0].float()
    closing = last.logsumexp(dim=-1) - last.masked_fill(~may_follow, -torch.inf).logsumexp(dim=-1)
    return closing.sum() + text_loss(logits, targets.masked_fill(ends, NO_TOKEN))


def is_joined(tensors: Mapping[str, Tensor]) -> bool:
    """Of an example or a batch. Its prompts differ in length, so it says which token is to follow each."""
    return "targets" in tensors


def joined_labels(window: JoinedWindow, vocabulary: Vocabulary) -> dict[str, Tensor]:
    targets = [NO_TOKEN] * (window.prompt_length - 1) + window.tokens[window.prompt_length :]
    if not window.has_speech:
        targets[window.tokens.index(vocabulary.start)] = vocabulary.no_speech
    return {"tokens": torch.tensor(window.tokens), "targets": torch.tensor(targets)}


def joined_loss(logits: Tensor, batch: Batch, vocabulary: Vocabulary) -> Tensor:
    """Where the language would follow, only whether anyone speaks is learned, so that detection stays as it is."""
    targets = batch["targets"]
    # One gather for both, since the gradient of each is as large as the logits.
    wanted = torch.stack([targets.clamp(min=0), torch.full_like(targets, vocabulary.no_speech)], dim=-1)
    right, nobody = logits.float().log_softmax(dim=-1).gather(-1, wanted).unbind(dim=-1)
    speaks = (batch["tokens"][:, :-1] == vocabulary.start) & (targets != vocabulary.no_speech)
    somebody = torch.log1p(-nobody.exp().clamp(max=1 - 1e-6))
    return -(right * (targets != NO_TOKEN) + somebody * speaks).sum()
