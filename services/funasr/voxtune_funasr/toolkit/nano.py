"""Fun-ASR-Nano's prompts, and what its export keeps of the timestamp head."""

import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import torch
from funasr.models.llm_asr.adaptor import Transformer
from tokenizers import Tokenizer

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.recipe import Example
from voxtune_funasr.toolkit.checkpoints import CTC_TOKENS, LLM, LLM_TOKENIZER, ModelFolder, explained, read_weights
from voxtune_funasr.toolkit.config import lookup, plain, read_document, store
from voxtune_funasr.toolkit.family import TEXT_TOO_LONG, Family, Hypothesis, Network, Style, Tensors, Unusable
from voxtune_funasr.toolkit.nano_network import TIMESTAMP_HEAD, NanoNetwork

# The prompt names its language in Chinese. For any other language it names none.
LANGUAGE_NAMES = {
    "zh": "中文", "en": "英文", "yue": "粤语", "ja": "日文", "ko": "韩文",
    "vi": "越南语", "id": "印尼语", "th": "泰语", "ms": "马来语", "tl": "菲律宾语",
    "ar": "阿拉伯语", "hi": "印地语", "bg": "保加利亚语", "hr": "克罗地亚语", "cs": "捷克语",
    "da": "丹麦语", "nl": "荷兰语", "et": "爱沙尼亚语", "fi": "芬兰语", "el": "希腊语",
    "hu": "匈牙利语", "ga": "爱尔兰语", "lv": "拉脱维亚语", "lt": "立陶宛语", "mt": "马耳他语",
    "pl": "波兰语", "pt": "葡萄牙语", "ro": "罗马尼亚语", "sk": "斯洛伐克语", "sl": "斯洛文尼亚语",
    "sv": "瑞典语",
}  # fmt: skip
_OPEN, _CLOSE = "<|im_start|>", "<|im_end|>"
# The words with which the model was taught to expect hot words.
_CONTEXT = (
    "请结合上下文信息，更加准确地完成语音转写任务。如果没有相关信息，我们会留空。\n\n\n"
    "**上下文信息：**\n\n\n热词列表：[{}]\n"
)
_LOW_RATE_FRAMES = 8
# Faster than any speech, even at one token for each byte.
_MOST_TOKENS_PER_FRAME = 6


class Nano(Family):
    lora_targets = ("q_proj", "v_proj")
    encoder_parts = ("audio_encoder",)
    generates = True

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        llm, vocabulary = folder.files[LLM] / "config.json", folder.files[LLM_TOKENIZER] / "tokenizer.json"
        for path in (llm, vocabulary):
            if not path.is_file():
                raise InvalidInput(f"The model has no {path.relative_to(folder.root)}. Copy it from the base model.")
        self._llm = plain(read_document(llm), llm.name)
        if self._llm.get("model_type") != "qwen3" or self._llm.get("use_sliding_window"):
            raise InvalidInput(f"{llm.relative_to(folder.root)} is not of a Qwen3 model with full attention.")
        # transformers' loader would also follow the paths and classes that the tokenizer's settings name.
        with explained(vocabulary.name):
            self._markup, self._words = (Tokenizer.from_file(str(vocabulary)) for _ in range(2))
        # A transcript that spells out a marker stays text.
        self._words.encode_special_tokens = True
        self._end = self._markup.token_to_id(_CLOSE)
        if self._end is None:
            raise InvalidInput(f"{vocabulary.name} has no {_CLOSE}, so it is not Qwen3's. Copy the base model's.")

    def network(self) -> Network:
        return NanoNetwork(self.config, self._llm, self.frontend.width)

    def prompt(self, style: Style, frames: int) -> Tensors:
        return self._dialogue(style, frames, [])

    def labelled(self, clip: Clip, style: Style, frames: int, held_out: bool) -> Tensors:
        text = self._words.encode(unicodedata.normalize("NFC", clip.text), add_special_tokens=False).ids
        if len(text) > _MOST_TOKENS_PER_FRAME * frames:
            raise Unusable(TEXT_TOO_LONG)
        return self._answered(style, frames, text)

    def synthetic(self, frames: int, tokens: int) -> Tensors:
        return self._answered(Style("zh", written=True), frames, list(range(tokens)))

    def read(self, tokens: Sequence[int]) -> Hypothesis:
        return Hypothesis(" ".join(self._markup.decode(list(tokens)).replace("/sil", " ").split()))

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        return {"text": sum(len(example.tensors["answer"]) for example in examples)}

    def default_style(self) -> Style:
        language = next((code for code, name in LANGUAGE_NAMES.items() if name == self.config.get("language")), "")
        return Style(language, bool(self.config.get("itn", True)))

    def prepare_export(
        self, folder: ModelFolder, state: Tensors, style: Style, notify: Callable[[str], None]
    ) -> tuple[ModelFolder, Tensors]:
        config = folder.config
        config.update(language=LANGUAGE_NAMES.get(style.language), itn=style.written)
        # With bf16 here, loading would round away much of what was learned.
        store(config, "llm_conf.llm_dtype", "fp32")
        if "ctc_decoder" not in config or folder.weights is None:
            return folder, state
        base = read_weights(folder.weights)
        if not (fault := self._timestamp_fault(base, state)):
            return folder, {
                **state,
                **{key: each.clone() for key, each in base.items() if key.startswith(TIMESTAMP_HEAD)},
            }
        notify(f"The export has no CTC head, so FunASR will give text without timestamps: {fault}.")
        del config["ctc_decoder"]
        return replace(folder, files={key: path for key, path in folder.files.items() if key != CTC_TOKENS}), state

    def _timestamp_fault(self, base: Tensors, tuned: Tensors) -> str:
        """Why the base's head would give false timestamps with these weights, if it would."""
        with explained("ctc_decoder_conf"), torch.device("meta"):
            decoder = Transformer(**self.config.get("ctc_decoder_conf", {}))
        wanted = [*(f"ctc_decoder.{key}" for key in decoder.state_dict()), "ctc.ctc_lo.weight", "ctc.ctc_lo.bias"]
        if missing := [key for key in wanted if key not in base]:
            return f"the base lacks {len(missing)} of its {len(wanted)} tensors, such as {missing[0]}"
        if CTC_TOKENS not in self.folder.files:
            return "the base lacks its vocabulary, multilingual.tiktoken"
        encoder = (key for key in tuned if key.startswith("audio_encoder."))
        # The mean of several checkpoints can differ from them in the last digit.
        if not all(torch.allclose(tuned[key].cpu(), base[key].float(), rtol=1e-6, atol=0) for key in encoder):
            return "it was trained for the base's audio encoder, which this job changed"
        return ""

    def _answered(self, style: Style, frames: int, text: list[int]) -> Tensors:
        return {**self._dialogue(style, frames, text), "answer": torch.tensor([*text, self._end])}

    def _dialogue(self, style: Style, frames: int, text: list[int]) -> Tensors:
        """The ChatML turns of the official prompt, with a placeholder for each position of audio."""
        language = LANGUAGE_NAMES.get(style.language)
        request = "语音转写" + (f"成{language}" if language else "") + ("：" if style.written else "，不进行文本规整：")
        has_system, thinks = (lookup(self.config, f"dataset_conf.{key}", True) for key in ("sys_prompt", "do_think"))
        system = f"{_OPEN}system\nYou are a helpful assistant.{_CLOSE}\n" if has_system else ""
        reply = f"{_CLOSE}\n{_OPEN}assistant\n" + ("" if thinks else "<think>\n\n</think>\n\n")
        before, after = (self._markup.encode(part).ids for part in (f"{system}{_OPEN}user\n{request}", reply))
        if style.hot_words:
            asking = self._words.encode(_CONTEXT.format(", ".join(style.hot_words)) + request).ids
            before = self._markup.encode(f"{system}{_OPEN}user\n").ids + asking
        low_rate = lookup(self.config, "audio_adaptor_conf.use_low_frame_rate")
        size = math.ceil(frames / _LOW_RATE_FRAMES) if low_rate else frames
        prompt = [*before, *[0] * size, *after]
        return {
            "tokens": torch.tensor(prompt + text),
            "audio_span": torch.tensor([len(before), size]),
            "prompt_size": torch.tensor(len(prompt)),
        }
