"""The published Whisper models, and a small random one."""

from dataclasses import dataclass

from voxtune_common.trainer import SMOKE, Base

# `Base.version` and `Model.version` of the whole family.
VERSION = "Whisper"
SAMPLE_RATE = 16_000
WINDOW_SECONDS = 30

# In the order of their tokens. Only large-v3 and its turbo have the last.
LANGUAGES = tuple(
    "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr bg lt la mi "  # noqa: SIM905
    "ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg sd "
    "gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su yue".split()
)


@dataclass(frozen=True)
class Dimensions:
    """The fields of config.json that decide the network, under their names there."""

    vocab_size: int
    num_mel_bins: int
    d_model: int
    encoder_layers: int
    encoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_layers: int
    decoder_attention_heads: int
    decoder_ffn_dim: int
    max_source_positions: int = 1500
    max_target_positions: int = 448


def _dimensions(width: int, encoder_layers: int, decoder_layers: int, vocabulary: int, bins: int = 80) -> Dimensions:
    heads, inner = width // 64, 4 * width
    return Dimensions(vocabulary, bins, width, encoder_layers, heads, inner, decoder_layers, heads, inner)


# The smoke vocabulary is the 256 bytes, the languages and eight other control tokens.
SIZES = {
    "whisper-tiny": _dimensions(384, 4, 4, 51865),
    "whisper-base": _dimensions(512, 6, 6, 51865),
    "whisper-small": _dimensions(768, 12, 12, 51865),
    "whisper-medium": _dimensions(1024, 24, 24, 51865),
    "whisper-large-v3-turbo": _dimensions(1280, 32, 4, 51866, bins=128),
    "whisper-large-v3": _dimensions(1280, 32, 32, 51866, bins=128),
    SMOKE: _dimensions(64, 1, 2, 256 + len(LANGUAGES) + 8),
}

BASES = tuple(
    Base(name, description, license, VERSION, SAMPLE_RATE, "" if name == SMOKE else f"openai/{name}")
    for name, description, license in (
        ("whisper-tiny", "OpenAI's Whisper, 38M parameters, 99 languages; tunes in minutes on a CPU", "Apache-2.0"),
        ("whisper-base", "OpenAI's Whisper, 73M parameters, 99 languages", "Apache-2.0"),
        ("whisper-small", "OpenAI's Whisper, 242M parameters, 99 languages", "Apache-2.0"),
        ("whisper-medium", "OpenAI's Whisper, 764M parameters, 99 languages", "Apache-2.0"),
        ("whisper-large-v3-turbo", "OpenAI's Whisper, 809M parameters, 100 languages; quick to decode", "MIT"),
        ("whisper-large-v3", "OpenAI's Whisper, 1.54B parameters, 100 languages", "Apache-2.0"),
        (SMOKE, "A small Whisper with random weights, to try the machinery in seconds; needs no download", "MIT"),
    )
)


def nearest_base(width: int, decoder_layers: int) -> str:
    """The smallest base that is at least as large, or else the largest."""
    sizes = {name: (size.d_model, size.decoder_layers) for name, size in SIZES.items()}
    by_size = sorted(sizes, key=lambda name: sizes[name])
    return next((name for name in by_size if sizes[name] >= (width, decoder_layers)), by_size[-1])
