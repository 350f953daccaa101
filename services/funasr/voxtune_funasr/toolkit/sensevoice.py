"""SenseVoice: an encoder that writes four tags and then the text, by CTC."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

import torch
from funasr.models.ctc.ctc import CTC
from funasr.tokenizer.sentencepiece_tokenizer import SentencepiecesTokenizer
from torch import Tensor, nn

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.recipe import Batch, Losses
from voxtune_funasr.toolkit.checkpoints import PIECES, ModelFolder, explained
from voxtune_funasr.toolkit.config import Config, lookup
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
from voxtune_funasr.toolkit.sensevoice_encoder import sensevoice_encoder

# The encoder reads four query frames before the speech, and writes the tags there.
TAG_COUNT = 4
# Rows of the table of queries.
_QUERY_ROWS = 16
_ANY_LANGUAGE, _EMOTION_QUERY, _EVENT_QUERY, _WRITTEN, _SPOKEN = 0, 1, 2, 14, 15
_LANGUAGE_QUERIES = {"zh": 3, "en": 4, "yue": 7, "ja": 11, "ko": 12, "nospeech": 13}
# How often training hides the language, so that the model can still detect it.
_HIDDEN_SHARE = 0.2

_TAG = re.compile(r"<\|([^|<>]*)\|>")
_KNOWN_TAGS = {
    "emotion": ("NEUTRAL", "HAPPY", "SAD", "ANGRY", "FEARFUL", "DISGUSTED", "SURPRISED", "OTHER", "EMO_UNKNOWN"),
    "event": (
        *("Speech", "BGM", "Applause", "Laughter", "Cry", "Sneeze", "Breath", "Cough"),
        *("Sing", "Speech_Noise", "GBG", "Event_UNK"),
    ),
    "style": ("woitn", "withitn"),
}
# Japanese has Chinese characters too, so the order matters.
_SCRIPTS = {
    "ja": re.compile("[\u3041-\u30fa]"),
    "ko": re.compile("[\uac00-\ud7a3]"),
    "zh": re.compile("[\u4e00-\u9fff]"),
}


class SenseVoiceNetwork(Network):
    def __init__(self, config: Config, features: int, vocabulary: int) -> None:
        super().__init__()
        self.encoder = sensevoice_encoder(features, config["encoder_conf"])
        self.ctc = CTC(odim=vocabulary, encoder_output_size=self.encoder.width)
        self.embed = nn.Embedding(_QUERY_ROWS, features)
        self.smoothing = lookup(config, "model_conf.lsm_weight", 0.0)
        self.tag_weight = 1 / TAG_COUNT if lookup(config, "model_conf.length_normalized_loss") else 1.0

    def blocks(self) -> list[nn.Module]:
        return self.encoder.blocks()

    def forward(self, batch: Batch) -> Losses:
        logits = self._logits(batch)
        tags, speech = logits.split([TAG_COUNT, logits.size(1) - TAG_COUNT], dim=1)
        log_probs = speech.log_softmax(dim=-1, dtype=torch.float32)
        return {
            "ctc": ctc(log_probs, batch["speech_lengths"], batch["text"], batch["text_lengths"]).sum(),
            "tags": self.tag_weight * smoothed_cross_entropy(tags, batch["tags"], self.smoothing).sum(),
        }

    def recognise(self, batch: Batch, beams: int = 1) -> list[Recognised]:
        logits, results = self._logits(batch), []
        best = logits.max(dim=-1)
        shares = (best.values - logits.logsumexp(dim=-1)).exp().tolist()
        for row, own, count in zip(best.indices.tolist(), shares, batch["speech_lengths"].tolist(), strict=True):
            runs = groupby(range(TAG_COUNT + count), row.__getitem__)
            peaks = [max(run, key=own.__getitem__) for token, run in runs if token != BLANK]
            frames = [max(0, peak - TAG_COUNT) for peak in peaks]
            results.append(Recognised([row[peak] for peak in peaks], frames, [own[peak] for peak in peaks]))
        return results

    def _logits(self, batch: Batch) -> Tensor:
        queries = batch["queries"]
        if self.training:
            hidden = torch.rand(len(queries), 1, device=queries.device) < _HIDDEN_SHARE
            queries = torch.cat([queries[:, :1].masked_fill(hidden, _ANY_LANGUAGE), queries[:, 1:]], dim=1)
        frames = torch.cat([self.embed(queries), batch["speech"]], dim=1)
        return self.ctc.ctc_lo(self.encoder(frames, batch["speech_lengths"] + TAG_COUNT))


class SenseVoice(Family):
    lora_targets = ("linear_q_k_v", "linear_out")
    encoder_parts = ("encoder", "embed")

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        with explained(folder.files[PIECES].name):
            self._tokenizer = SentencepiecesTokenizer(bpemodel=folder.files[PIECES])
        pieces = self._tokenizer.sp.IdToPiece(list(range(self._tokenizer.get_vocab_size())))
        self._tag_ids = {tag[1]: index for index, piece in enumerate(pieces) if (tag := _TAG.fullmatch(piece))}
        self._languages = [tag for tag in self._tag_ids if re.fullmatch("[a-z]{2,3}|minnan|wuyu|dialect|nospeech", tag)]

    def network(self) -> Network:
        return SenseVoiceNetwork(self.config, self.frontend.width, self._tokenizer.get_vocab_size())

    def prompt(self, style: Style, frames: int) -> Tensors:
        if style.language and style.language not in self._languages:
            raise InvalidInput(f"This SenseVoice model has no language {style.language!r}. {self._language_advice()}")
        language = _LANGUAGE_QUERIES.get(style.language, _ANY_LANGUAGE)
        return {
            "queries": torch.tensor([language, _EMOTION_QUERY, _EVENT_QUERY, _WRITTEN if style.written else _SPOKEN])
        }

    def labelled(self, clip: Clip, style: Style, frames: int, held_out: bool) -> Tensors:
        # FunASR would train a clip that states no language as Chinese.
        language = style.language or next((code for code, script in _SCRIPTS.items() if script.search(clip.text)), "en")
        if language not in self._languages:
            raise InvalidInput(
                f"{clip.source} is in the language {language!r}, for which SenseVoice has no tag. "
                f"{self._language_advice()} To train a dialect, set language to the nearest of them."
            )
        emotion, event, _ = (self._checked_tag(clip, kind) for kind in _KNOWN_TAGS)
        tags = [self._tag_ids[tag] for tag in (language, emotion, event, "withitn" if style.written else "woitn")]
        # The unknown piece shares its id with CTC's blank, and a tag among the words is not a word.
        text = [token for token in self._tokenizer.encode(_TAG.sub(" ", clip.text).strip()) if token != BLANK]
        if not text:
            raise Unusable("its text has nothing that the model can write")
        if frames_for_ctc(text) > frames and not held_out:
            raise Unusable(TEXT_TOO_LONG)
        # A held-out clip is recognised as it would be in use, where nobody knows the text's script beforehand.
        asked = style if held_out else Style(language, style.written)
        return {**self.prompt(asked, frames), "tags": torch.tensor(tags), "text": torch.tensor(text)}

    def synthetic(self, frames: int, tokens: int) -> Tensors:
        tags = torch.tensor([self._tag_ids[tag] for tag in ("zh", "NEUTRAL", "Speech", "woitn")])
        text = torch.randint(3, self._tokenizer.get_vocab_size(), (tokens,))
        return {**self.prompt(Style("zh", written=False), frames), "tags": tags, "text": text}

    def read(self, tokens: Sequence[int]) -> Hypothesis:
        tagged = self._tokenizer.decode(list(tokens))
        language = next((tag for tag in _TAG.findall(tagged) if tag in self._languages and tag != "nospeech"), "")
        return Hypothesis(_TAG.sub("", tagged).strip(), language)

    def default_style(self) -> Style:
        language = self.config.get("language")
        return Style(language if language in self._languages else "", bool(self.config.get("use_itn", True)))

    def prepare_export(
        self, folder: ModelFolder, state: Tensors, style: Style, notify: Callable[[str], None]
    ) -> tuple[ModelFolder, Tensors]:
        folder.config.update(language=style.language or "auto", use_itn=style.written)
        return folder, state

    def _checked_tag(self, clip: Clip, kind: str) -> str:
        """The clip's tag of this kind as the vocabulary spells it, or the usual one."""
        allowed = [tag for tag in _KNOWN_TAGS[kind] if tag in self._tag_ids]
        stated = clip.tags.get(kind) or _KNOWN_TAGS[kind][0]
        for tag in allowed:
            if tag.lower() == stated.lower():
                return tag
        raise InvalidInput(
            f"{clip.source} has the {kind} {stated!r}, which is no tag of SenseVoice. Use one of: {', '.join(allowed)}."
        )

    def _language_advice(self) -> str:
        return f"It was trained on: {', '.join(code for code in _LANGUAGE_QUERIES if code != 'nospeech')}."
