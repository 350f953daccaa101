"""The catalogue: where each version's published weights are, and the sizes of the smoke base."""

from dataclasses import dataclass

from voxtune_common.trainer import SMOKE, Base
from voxtune_common.training.hub import Need
from voxtune_sovits.architecture import DitConfig, FixedSizes, SynthesizerConfig, TokenModelConfig
from voxtune_sovits.versions import Version

REPOSITORY = "lj1995/GPT-SoVITS"
LICENSE = "MIT"
GPT, SOVITS = "gpt", "sovits"


@dataclass(frozen=True)
class Published:
    """Paths within the repository."""

    description: str
    stage1: str
    stage2: str

    @property
    def discriminator(self) -> str:
        return self.stage2.replace("s2G", "s2D")


PUBLISHED = {
    Version.V1: Published(
        "The first release: Chinese, English and Japanese.",
        "s1bert25hz-2kh-longer-epoch=68e-step=50232.ckpt",
        "s2G488k.pth",
    ),
    Version.V2: Published(
        "Adds Korean and Cantonese.",
        "gsv-v2final-pretrained/s1bert25hz-5kh-longer-epoch=12-step=369668.ckpt",
        "gsv-v2final-pretrained/s2G2333k.pth",
    ),
    Version.V2_PRO: Published("v2 with a speaker network.", "s1v3.ckpt", "v2Pro/s2Gv2Pro.pth"),
    Version.V2_PRO_PLUS: Published("v2Pro with a wider decoder.", "s1v3.ckpt", "v2Pro/s2Gv2ProPlus.pth"),
    Version.V3: Published("Flow matching at 24 kHz, tuned with LoRA.", "s1v3.ckpt", "s2Gv3.pth"),
    Version.V4: Published("Flow matching at 48 kHz, tuned with LoRA.", "s1v3.ckpt", "gsv-v4-pretrained/s2Gv4.pth"),
}
SPEAKER_NETWORK = "sv/pretrained_eres2netv2w24s4ep4.ckpt"


def need_of(*names: str, folder: str = "") -> Need:
    """An installation's pretrained_models folder is laid out like the repository."""
    return Need(REPOSITORY, names, folder=folder, installed=(f"GPT_SoVITS/pretrained_models/{folder}",))


# In each, the weights come last.
HUBERT = need_of("config.json", "pytorch_model.bin", folder="chinese-hubert-base")
BERT = need_of("config.json", "tokenizer.json", "pytorch_model.bin", folder="chinese-roberta-wwm-ext-large")
V3_VOCODER = need_of("config.json", "bigvgan_generator.pt", folder="models--nvidia--bigvgan_v2_24khz_100band_256x")
V4_VOCODER = need_of("gsv-v4-pretrained/vocoder.pth")
STAGE2_SUPPORT = {
    Version.V2_PRO: need_of(SPEAKER_NETWORK),
    Version.V2_PRO_PLUS: need_of(SPEAKER_NETWORK),
    Version.V3: V3_VOCODER,
    Version.V4: V4_VOCODER,
}

BASES = [
    *(
        Base(each.value, files.description, LICENSE, each.value, each.sample_rate, REPOSITORY)
        for each, files in PUBLISHED.items()
    ),
    Base(SMOKE, "Small and random, to try things out. `version` picks its architecture.", LICENSE, "v2", 32_000),
]

SMOKE_SIZES = FixedSizes(
    content_width=32,
    mixer_width=32,
    style_encoder_width=16,
    speaker_width=1280,
    posterior_layers=2,
    coupling_layers=1,
    condition_layers=2,
    discriminator_narrowing=64,
    dit=DitConfig(width=64, depth=2, heads=2, head_width=32, condition_width=32, condition_blocks=1),
)
SMOKE_BERT_WIDTH = 32


def smoke_stage1(version: Version) -> TokenModelConfig:
    phonemes = TokenModelConfig.published(version).phonemes
    return TokenModelConfig(phonemes, width=64, heads=2, layers=2, bert_width=SMOKE_BERT_WIDTH)


def smoke_stage2(version: Version) -> SynthesizerConfig:
    published = SynthesizerConfig.published(version)
    return SynthesizerConfig(
        version,
        latent_width=16,
        hidden_width=32,
        filter_width=32,
        layers=2,
        dropout=published.dropout,
        style_width=published.style_width // 16,
        decoder_width=published.decoder_width // 8,
        upsample_kernels=published.upsample_kernels,
        resblock_kernels=(3,),
        resblock_dilations=((1, 3, 5),),
        segment_frames=8,
        fixed=SMOKE_SIZES,
    )
