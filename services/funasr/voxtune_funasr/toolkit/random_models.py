"""Model folders with made-up vocabularies and no weights: the smoke bases, and the published sizes for measuring."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from string import ascii_lowercase, digits
from tempfile import TemporaryDirectory

from sentencepiece import sentencepiece_model_pb2 as sentencepiece
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from voxtune_funasr.toolkit.bases import SAMPLE_RATE, Architecture
from voxtune_funasr.toolkit.checkpoints import CMVN, LLM, LLM_TOKENIZER, PIECES, TOKENS, WORDS, ModelFolder
from voxtune_funasr.toolkit.config import Config

_FRONTEND = {"fs": SAMPLE_RATE, "n_mels": 80, "lfr_m": 7, "lfr_n": 6}
_HAN = [chr(code) for code in range(0x4E00, 0x9FA6)]
_PAIRS = ["".join(pair) for pair in product(ascii_lowercase, repeat=2)]

_SENSEVOICE_PIECES = 25055
# SenseVoice's class fixes the ids of the languages that it takes hints for, of four emotions and of the styles.
_SENSEVOICE_TAGS = {
    24884: "zh", 24885: "en", 24888: "yue", 24892: "ja", 24896: "ko", 24992: "nospeech",
    24993: "Speech", 24995: "BGM", 24997: "Laughter", 24999: "Applause",
    25001: "HAPPY", 25002: "SAD", 25003: "ANGRY", 25004: "NEUTRAL", 25016: "withitn", 25017: "woitn",
}  # fmt: skip


@dataclass(frozen=True)
class _Size:
    width: int
    heads: int
    inner: int
    encoder_layers: int
    upper_layers: int
    decoder_layers: int
    adaptor_layers: int
    dropout: float
    paraformer_tokens: int
    # By _LLM_KEYS.
    llm: tuple[int, ...]


_LLM_KEYS = (
    *("hidden_size", "intermediate_size", "num_hidden_layers"),
    *("num_attention_heads", "num_key_value_heads", "head_dim", "vocab_size"),
)
_SMALL = _Size(64, 2, 128, 2, 1, 2, 1, dropout=0.0, paraformer_tokens=5200, llm=(64, 128, 2, 2, 1, 32, 259))
_FULL = _Size(
    512, 4, 2048, 50, 20, 16, 2, dropout=0.1, paraformer_tokens=8404, llm=(1024, 3072, 28, 16, 8, 128, 151936)
)


def random_folder(architecture: Architecture, full_size: bool = False) -> ModelFolder:
    scratch = TemporaryDirectory(prefix="voxtune-")
    root, size = Path(scratch.name), _FULL if full_size else _SMALL
    write = {Architecture.SENSEVOICE: _sensevoice, Architecture.PARAFORMER: _paraformer, Architecture.NANO: _nano}
    config, files = write[architecture](root, size)
    config = {"model": architecture.value, **config, "frontend": "WavFrontend", "frontend_conf": dict(_FRONTEND)}
    return ModelFolder(root, config, {**files, CMVN: _write_cmvn(root)}, weights=None, scratch=scratch)


def _write_cmvn(root: Path) -> Path:
    """Brings the log energies of ordinary speech to about zero mean and unit variance."""
    width = _FRONTEND["n_mels"] * _FRONTEND["lfr_m"]
    rows = [
        f"<{name}> {width} {width}\n<LearnRateCoef> 0 [ {f'{value} ' * width}]\n"
        for name, value in (("AddShift", -12.0), ("Rescale", 0.2))
    ]
    (root / "am.mvn").write_text("".join(rows), encoding="utf-8")
    return root / "am.mvn"


def _encoder(size: _Size) -> Config:
    return {
        "output_size": size.width,
        "attention_heads": size.heads,
        "linear_units": size.inner,
        "num_blocks": size.encoder_layers,
        "dropout_rate": size.dropout,
        "attention_dropout_rate": size.dropout,
        "input_layer": "pe",
        "kernel_size": 11,
    }


def _sensevoice(root: Path, size: _Size) -> tuple[Config, dict[str, Path]]:
    model = sentencepiece.ModelProto()  # type: ignore[attr-defined]
    kind = model.SentencePiece
    letters = [chr(code) for code in (*range(0x21, 0x7F), *range(0x3001, 0x3100))]
    # Pairs of letters keep English under one token for each 60 ms frame, as CTC needs.
    text = ["▁", *letters, *_PAIRS, *(f"▁{each}" for each in (*ascii_lowercase, *_PAIRS)), *_HAN]
    ordinary = iter(
        [
            *(("<unk>", kind.UNKNOWN), ("<s>", kind.CONTROL), ("</s>", kind.CONTROL)),
            *((f"<0x{byte:02X}>", kind.BYTE) for byte in range(256)),
            *((piece, kind.NORMAL) for piece in text),
        ]
    )
    model.trainer_spec.byte_fallback = True
    model.normalizer_spec.name = "identity"
    for index in range(_SENSEVOICE_PIECES):
        if index in _SENSEVOICE_TAGS:
            piece, piece_kind = f"<|{_SENSEVOICE_TAGS[index]}|>", kind.USER_DEFINED
        else:
            piece, piece_kind = next(ordinary, (f"<unused{index}>", kind.CONTROL))
        model.pieces.add(piece=piece, score=-1.0, type=piece_kind)
    (root / "bpe.model").write_bytes(model.SerializeToString())
    config = {
        "model_conf": {"length_normalized_loss": True},
        "encoder": "SenseVoiceEncoderSmall",
        "encoder_conf": {**_encoder(size), "tp_blocks": size.upper_layers},
        "tokenizer": "SentencepiecesTokenizer",
    }
    return config, {PIECES: root / "bpe.model"}


def _paraformer(root: Path, size: _Size) -> tuple[Config, dict[str, Path]]:
    latin = [*ascii_lowercase, "'", *_PAIRS]
    # GB 2312 lists the commonest characters first.
    by_use = sorted(_HAN, key=lambda character: character.encode("gb2312", "ignore") or b"\xff")
    tokens = ["<blank>", "<s>", "</s>", *digits, *latin, *(f"{piece}@@" for piece in latin), *by_use]
    tokens = [*tokens[: size.paraformer_tokens - 1], "<unk>"]
    (root / "tokens.json").write_text(json.dumps(tokens, ensure_ascii=False), encoding="utf-8")
    words = "".join(f"{token} {token}\n" for token in tokens if len(token) == 1)
    (root / "seg_dict").write_text(words, encoding="utf-8")
    config = {
        "model_conf": {
            "ctc_weight": 0.0,
            "lsm_weight": 0.1,
            "length_normalized_loss": True,
            "predictor_weight": 1.0,
            "predictor_bias": 1,
            "sampling_ratio": 0.75,
        },
        "encoder": "SANMEncoder",
        "encoder_conf": _encoder(size),
        "decoder": "ParaformerSANMDecoder",
        "decoder_conf": {
            "attention_heads": size.heads,
            "linear_units": size.inner,
            "num_blocks": size.decoder_layers,
            "att_layer_num": size.decoder_layers,
            "kernel_size": 11,
            **dict.fromkeys(
                ("dropout_rate", "self_attention_dropout_rate", "src_attention_dropout_rate"), size.dropout
            ),
        },
        "predictor": "CifPredictorV2",
        "predictor_conf": {"idim": size.width, "l_order": 1, "r_order": 1, "tail_threshold": 0.45},
        "tokenizer": "CharTokenizer",
    }
    return config, {TOKENS: root / "tokens.json", WORDS: root / "seg_dict"}


def _nano(root: Path, size: _Size) -> tuple[Config, dict[str, Path]]:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    llm = root / "llm"
    llm.mkdir()
    tokenizer.save(str(llm / "tokenizer.json"))
    ends = {"bos_token_id": tokenizer.token_to_id("<|endoftext|>"), "eos_token_id": tokenizer.token_to_id("<|im_end|>")}
    for name, settings in (
        (
            "config.json",
            {"model_type": "qwen3", "tie_word_embeddings": True, **ends, **dict(zip(_LLM_KEYS, size.llm, strict=True))},
        ),
        ("tokenizer_config.json", {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|im_end|>"}),
    ):
        (llm / name).write_text(json.dumps(settings), encoding="utf-8")
    config = {
        "audio_encoder": "SenseVoiceEncoderSmall",
        "audio_encoder_conf": {**_encoder(size), "tp_blocks": size.upper_layers},
        "audio_adaptor": "Transformer",
        "audio_adaptor_conf": {
            "downsample_rate": 1,
            "ffn_dim": size.inner,
            "n_layer": size.adaptor_layers,
            "use_low_frame_rate": True,
        },
        "llm": "Qwen3",
        "llm_conf": {"llm_dtype": "fp32"},
        "tokenizer": "HuggingfaceTokenizer",
    }
    return config, {LLM: llm, LLM_TOKENIZER: llm}
