"""Paraformer: a predictor cuts the encoded speech into one vector for each token, and a decoder writes all at once."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import torch
from funasr.models.ctc.ctc import CTC
from funasr.models.paraformer.cif_predictor import CifPredictorV2
from funasr.models.paraformer.decoder import ParaformerSANMDecoder
from funasr.models.sanm.encoder import SANMEncoder
from funasr.tokenizer.char_tokenizer import CharTokenizer
from funasr.utils.postprocess_utils import sentence_postprocess
from torch import Tensor, nn
from torch.nn import functional

from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.recipe import Batch, Example, Losses
from voxtune_funasr.toolkit.checkpoints import TOKENS, WORDS, ModelFolder, explained, tidied
from voxtune_funasr.toolkit.config import Config, lookup
from voxtune_funasr.toolkit.encoder import SanmEncoder, within
from voxtune_funasr.toolkit.family import (
    TEXT_TOO_LONG,
    Family,
    Hypothesis,
    Network,
    Recognised,
    Style,
    Tensors,
    Unusable,
)
from voxtune_funasr.toolkit.losses import BLANK, ctc, frames_for_ctc, smoothed_cross_entropy

# A Chinese character, a digit, or a run of other letters with the apostrophes inside it.
_LETTERS = r"[^\W\d_\u3400-\u9fff]+"
_WORD = re.compile(rf"[\u3400-\u9fff]|\d|{_LETTERS}(?:'{_LETTERS})*")
# Marks a piece that the next one continues.
_CONTINUED = "@@"
_LONGEST_PIECE = 24


def integrate_and_fire(states: Tensor, weights: Tensor, tokens: int) -> Tensor:
    """[batch, tokens, width]: token u is the sum of the frames over which the weights add up from u to u + 1."""
    running = functional.pad(weights.cumsum(dim=1), (1, 0))
    filled = (running[:, None, :] - torch.arange(tokens, device=weights.device)[:, None]).clamp(0, 1)
    return filled.diff(dim=2) @ states


class ParaformerNetwork(Network):
    def __init__(self, config: Config, features: int, vocabulary: int) -> None:
        super().__init__()
        # The defaults are the official class's.
        settings = config["model_conf"]
        self.ctc_weight = settings.get("ctc_weight", 0.5)
        self.smoothing = settings.get("lsm_weight", 0.0)
        self.predictor_weight = settings.get("predictor_weight", 0.0)
        self.sampling_ratio = settings.get("sampling_ratio", 0.2)
        self.end_tokens = settings.get("predictor_bias", 0)

        self.encoder = SanmEncoder(SANMEncoder(input_size=features, **config["encoder_conf"]))
        width = self.encoder.width
        self.decoder = ParaformerSANMDecoder(vocabulary, width, **config["decoder_conf"])
        self.ctc = CTC(odim=vocabulary, encoder_output_size=width) if self.ctc_weight else None
        self.predictor = CifPredictorV2(**config["predictor_conf"])
        if settings.get("share_embedding"):
            self.decoder.embed = None
        elif not self.sampling_ratio:
            # Only the sampler reads it, and a trainable weight without a gradient stops several devices.
            self.decoder.embed.requires_grad_(False)

    def blocks(self) -> list[nn.Module]:
        return [*self.encoder.blocks(), *self._decoder_layers()]

    def forward(self, batch: Batch) -> Losses:
        text, counts, frames = batch["text"], batch["text_lengths"], batch["speech_lengths"]
        encoded = batch["speech"] if self.takes_encoded else self.encoder(batch["speech"], frames)
        frame_mask, real = within(frames, encoded.size(1)), within(counts, text.size(1))
        # The running sum needs more digits than half precision has.
        with torch.autocast(encoded.device.type, enabled=False):
            weights = self._weights(encoded, frame_mask)
            predicted = weights.sum(dim=1)
            fired = integrate_and_fire(encoded, weights * (counts / predicted)[:, None], text.size(1))
        if self.training and self.sampling_ratio:
            fired = self._glance(fired, text, real, encoded, frame_mask)
        errors = smoothed_cross_entropy(self._decode(fired, real, encoded, frame_mask), text, self.smoothing)
        losses = {
            "text": (1 - self.ctc_weight) * (errors * real).sum(),
            "length": self.predictor_weight * (predicted - counts).abs().sum(),
        }
        if self.ctc is not None:
            log_probs = self.ctc.ctc_lo(encoded).log_softmax(dim=-1, dtype=torch.float32)
            losses["ctc"] = self.ctc_weight * ctc(log_probs, frames, text, counts - self.end_tokens).sum()
        return losses

    def recognise(self, batch: Batch, beams: int = 1) -> list[Recognised]:
        frames = batch["speech_lengths"]
        encoded = batch["speech"] if self.takes_encoded else self.encoder(batch["speech"], frames)
        frame_mask = within(frames, encoded.size(1))
        weights = self._weights(encoded, frame_mask)
        # A last token that is nearly full still counts.
        tail = self.predictor.tail_threshold
        counts = (weights.sum(dim=1) + (tail or 0.5)).floor().long()
        if not (most := int(counts.max())):
            return [Recognised([]) for _ in counts]
        fired = integrate_and_fire(encoded, weights, most)
        logits = self._decode(fired, within(counts, most), encoded, frame_mask)
        best = logits.max(dim=-1)
        half_full = (torch.arange(most, device=weights.device) + 0.5).repeat(len(weights), 1)
        heard_at = torch.searchsorted(weights.float().cumsum(dim=1), half_full).minimum(frames[:, None] - 1)
        columns = (best.indices.tolist(), heard_at.tolist(), (best.values - logits.logsumexp(dim=-1)).exp().tolist())
        return [Recognised(*(each[row][:count] for each in columns)) for row, count in enumerate(counts.tolist())]

    def _weights(self, encoded: Tensor, frame_mask: Tensor) -> Tensor:
        """[batch, frames]: how much of a token each frame holds."""
        predictor = self.predictor
        context = predictor.cif_conv1d(predictor.pad(encoded.mT)).relu().mT
        weights = predictor.cif_output(context).squeeze(2).sigmoid()
        return (weights * predictor.smooth_factor - predictor.noise_threshold).relu() * frame_mask

    def _decoder_layers(self) -> list[nn.Module]:
        return [*self.decoder.decoders, *(self.decoder.decoders2 or ()), *self.decoder.decoders3]

    def _decode(self, fired: Tensor, real: Tensor, encoded: Tensor, frame_mask: Tensor) -> Tensor:
        states = fired
        for layer in self._decoder_layers():
            states = layer(states, real[:, :, None], encoded, frame_mask[:, None, :])[0]
        return self.decoder.output_layer(self.decoder.after_norm(states))

    def _glance(self, fired: Tensor, text: Tensor, real: Tensor, encoded: Tensor, frame_mask: Tensor) -> Tensor:
        """Show the decoder the true tokens at random places: the more, the more that a first pass gets wrong."""
        kind = fired.device.type
        # Casts that are cached here would reach the second pass without their gradients.
        uncached = torch.autocast(kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind), False)
        with torch.no_grad(), uncached:
            wrong = ((self._decode(fired, real, encoded, frame_mask).argmax(dim=-1) != text) & real).sum(dim=1)
        ranks = torch.rand(text.shape, device=text.device).masked_fill(~real, 2).argsort(dim=1).argsort(dim=1)
        shown = ranks < (wrong * self.sampling_ratio).long()[:, None]
        embed = self.decoder.embed
        truth = functional.embedding(text, self.decoder.output_layer.weight) if embed is None else embed(text)
        return torch.where(shown[:, :, None], truth, fired)


class Paraformer(Family):
    lora_targets = ("linear_q_k_v", "linear_q", "linear_k_v", "linear_out")
    encoder_parts = ("encoder",)
    trained_with_lora = ("predictor",)

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        tokens, words = folder.files[TOKENS], folder.files.get(WORDS)
        unknown = lookup(self.config, "tokenizer_conf.unk_symbol", "<unk>")
        names = " or ".join(path.name for path in (tokens, words) if path)
        with explained(names), tidied(tokens) as token_list, tidied(words) as seg_dict:
            self._tokenizer = CharTokenizer(token_list=token_list, seg_dict=seg_dict, unk_symbol=unknown)
        self._start, self._end = lookup(self.config, "model_conf.sos", 1), lookup(self.config, "model_conf.eos", 2)
        self._closing = [self._end] * lookup(self.config, "model_conf.predictor_bias", 0)
        self._word_count = 0
        self._unknown: Counter[str] = Counter()

    def network(self) -> Network:
        return ParaformerNetwork(self.config, self.frontend.width, len(self._tokenizer.token_list))

    def prompt(self, style: Style, frames: int) -> Tensors:
        return {}

    def labelled(self, clip: Clip, style: Style, frames: int, held_out: bool) -> Tensors:
        # The vocabulary has no punctuation or capitals, and a comma would make its word unknown.
        words = _WORD.findall(unicodedata.normalize("NFKC", clip.text).lower().replace("’", "'"))
        spellings = [self._spelling(word) for word in words]
        unknown = [word for word, tokens in zip(words, spellings, strict=True) if self._tokenizer.unk_id in tokens]
        self._word_count += len(words)
        self._unknown.update(unknown)
        text = [token for tokens in spellings for token in tokens]
        if not text or (2 * len(unknown) > len(words) and not held_out):
            raise Unusable("most of its text is not in the model's vocabulary")
        if frames_for_ctc(text) > frames and not held_out:
            raise Unusable(TEXT_TOO_LONG)
        return {"text": torch.tensor(text + self._closing)}

    def synthetic(self, frames: int, tokens: int) -> Tensors:
        text = torch.randint(3, len(self._tokenizer.token_list), (tokens,))
        return {"text": functional.pad(text, (0, len(self._closing)), value=self._end)}

    def read(self, tokens: Sequence[int]) -> Hypothesis:
        pieces = self._tokenizer.ids2tokens([token for token in tokens if token not in (BLANK, self._start, self._end)])
        return Hypothesis(sentence_postprocess(pieces)[0])

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        if not lookup(self.config, "model_conf.length_normalized_loss"):
            return {}
        return dict.fromkeys(("text", "length"), sum(len(example.tensors["text"]) for example in examples))

    def remarks(self) -> Iterator[str]:
        if self._unknown:
            commonest = ", ".join(word for word, _ in self._unknown.most_common(5))
            yield (
                f"{self._unknown.total()} of {self._word_count} words and characters "
                f"({self._unknown.total() / self._word_count:.1%}) are not in Paraformer's vocabulary, such as "
                f"{commonest}. It learns them as <unk>, and cannot write them."
            )
        self._word_count, self._unknown = 0, Counter()

    def _spelling(self, word: str) -> list[int]:
        known = self._tokenizer.seg_dict is None or word in self._tokenizer.seg_dict
        return (None if known else self._pieces(word)) or self._tokenizer.encode(word)

    def _pieces(self, word: str) -> list[int] | None:
        """A word that the dictionary lacks, longest piece first. FunASR would spell it as separate letters."""
        ids, pieces = self._tokenizer.token2id, []
        while word not in ids:
            sizes = range(min(len(word) - 1, _LONGEST_PIECE), 0, -1)
            if not (size := next((size for size in sizes if word[:size] + _CONTINUED in ids), 0)):
                return None
            pieces.append(ids[word[:size] + _CONTINUED])
            word = word[size:]
        return [*pieces, ids[word]]
