"""The files of the `smoke` base, which exist only in memory."""

import json
from dataclasses import asdict

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from torch import Tensor

from voxtune_common.trainer import SMOKE
from voxtune_funasr.whisper.bases import LANGUAGES, SAMPLE_RATE, SIZES
from voxtune_funasr.whisper.network import Whisper

END = "<|endoftext|>"
# In the order of the published vocabularies, on which transformers relies.
CONTROLS = (
    "endoftext",
    "startoftranscript",
    *LANGUAGES,
    *("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"),
)


def small_files() -> dict[str, bytes]:
    """Configuration and a tokenizer with one token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: token for token, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in CONTROLS])
    token = {name: len(alphabet) + index for index, name in enumerate(CONTROLS)}

    size = SIZES[SMOKE]
    shared = {
        "bos_token_id": token["endoftext"],
        "eos_token_id": token["endoftext"],
        "pad_token_id": token["endoftext"],
        "decoder_start_token_id": token["startoftranscript"],
        "begin_suppress_tokens": [token["endoftext"]],
        "suppress_tokens": [token[name] for name in CONTROLS[1:]],
    }
    contents = {
        "config.json": {"model_type": "whisper", **asdict(size), **shared},
        "generation_config.json": {
            **shared,
            "is_multilingual": True,
            "lang_to_id": {f"<|{code}|>": token[code] for code in LANGUAGES},
            "task_to_id": {task: token[task] for task in ("transcribe", "translate")},
            "no_timestamps_token_id": token["notimestamps"],
            "prev_sot_token_id": token["startofprev"],
            "max_length": size.max_target_positions,
        },
        "preprocessor_config.json": {
            "feature_extractor_type": "WhisperFeatureExtractor",
            "processor_class": "WhisperProcessor",
            "feature_size": size.num_mel_bins,
            "sampling_rate": SAMPLE_RATE,
        },
        "tokenizer_config.json": {
            "tokenizer_class": "WhisperTokenizer",
            **dict.fromkeys(("bos_token", "eos_token", "pad_token", "unk_token"), END),
        },
    }
    files = {name: json.dumps(content).encode() for name, content in contents.items()}
    return files | {"tokenizer.json": tokenizer.to_str().encode()}


def weights() -> dict[str, Tensor]:
    """The same on every call."""
    generator = torch.Generator().manual_seed(0)
    state = {}
    for name, tensor in Whisper.empty(SIZES[SMOKE]).state_dict().items():
        if tensor.dim() == 1:
            state[name] = torch.full(tensor.shape, 1.0 if name.endswith("layer_norm.weight") else 0.0)
        else:
            state[name] = torch.randn(tensor.shape, generator=generator) / tensor[0].numel() ** 0.5
    return state
