"""The sizes of RVC's networks, as plain data that the planner can read without torch."""

from dataclasses import dataclass, replace

FRAMES_PER_SECOND = 100
CONTENT_RATE = 16_000
FEATURE_WIDTHS = {"v1": 256, "v2": 768}
SAMPLE_RATES = (32_000, 40_000, 48_000)
HIFI_GAN, REFINEGAN = "hifi-gan", "refinegan"
# As Applio spells them in a voice's file.
VOCODER_NAMES = {HIFI_GAN: "HiFi-GAN", REFINEGAN: "RefineGAN"}
# Of neighbouring training slices.
OVERLAP_SECONDS = 0.3


@dataclass(frozen=True)
class Variant:
    """What a generator must share with a job to be its base."""

    version: str
    sample_rate: int
    pitch: bool
    vocoder: str = HIFI_GAN

    def __str__(self) -> str:
        plain = f"{self.version} at {self.sample_rate / 1000:g} kHz {'with' if self.pitch else 'without'} pitch"
        return plain if self.vocoder == HIFI_GAN else f"{VOCODER_NAMES[self.vocoder]} {plain}"


@dataclass(frozen=True)
class Architecture:
    variant: Variant
    n_fft: int
    mel_bands: int
    segment_frames: int
    upsample_rates: tuple[int, ...]
    upsample_kernels: tuple[int, ...]
    periods: tuple[int, ...]
    # The FFT size, hop and window length of each discriminator that reads a spectrogram.
    resolutions: tuple[tuple[int, int, int], ...] = ()
    latent_channels: int = 192
    hidden_channels: int = 192
    filter_channels: int = 768
    heads: int = 2
    encoder_layers: int = 6
    encoder_kernel: int = 3
    posterior_layers: int = 16
    decoder_channels: int = 512
    resblock_kernels: tuple[int, ...] = (3, 7, 11)
    resblock_dilations: tuple[tuple[int, ...], ...] = ((1, 3, 5),) * 3
    speakers: int = 109
    speaker_channels: int = 256
    discriminator_narrowing: int = 1

    @property
    def hop(self) -> int:
        return self.variant.sample_rate // FRAMES_PER_SECOND

    @property
    def bins(self) -> int:
        return self.n_fft // 2 + 1

    @property
    def feature_width(self) -> int:
        return FEATURE_WIDTHS[self.variant.version]


# FFT size, mel bands, frames in a training window, upsampling rates and kernels.
_SIGNAL_PATHS = {
    ("v1", 32_000): (1024, 80, 40, (10, 4, 2, 2, 2), (16, 16, 4, 4, 4)),
    ("v1", 40_000): (2048, 125, 32, (10, 10, 2, 2), (16, 16, 4, 4)),
    ("v1", 48_000): (2048, 128, 24, (10, 6, 2, 2, 2), (16, 16, 4, 4, 4)),
    ("v2", 24_000): (1024, 80, 36, (10, 6, 2, 2), (20, 12, 4, 4)),
    ("v2", 32_000): (1024, 80, 40, (10, 8, 2, 2), (20, 16, 4, 4)),
    ("v2", 40_000): (2048, 125, 32, (10, 10, 2, 2), (16, 16, 4, 4)),
    ("v2", 48_000): (2048, 128, 36, (12, 10, 2, 2), (24, 20, 4, 4)),
}
PERIODS = {"v1": (2, 3, 5, 7, 11, 17), "v2": (2, 3, 5, 7, 11, 17, 23, 37)}
_REFINEGAN_PERIODS = (2, 3, 5, 7, 11)
_REFINEGAN_RESOLUTIONS = ((1024, 120, 600), (2048, 240, 1200), (512, 50, 240))
VARIANTS = (
    *(Variant(version, rate, pitch) for version in FEATURE_WIDTHS for rate in SAMPLE_RATES for pitch in (True, False)),
    *(Variant("v2", rate, True, REFINEGAN) for rate in (24_000, *SAMPLE_RATES)),
)


def full_size(variant: Variant) -> Architecture:
    signal_path = _SIGNAL_PATHS[variant.version, variant.sample_rate]
    if variant.vocoder == REFINEGAN:
        return Architecture(variant, *signal_path, _REFINEGAN_PERIODS, _REFINEGAN_RESOLUTIONS)
    return Architecture(variant, *signal_path, PERIODS[variant.version])


def smoke_size(variant: Variant) -> Architecture:
    """Small enough to train in seconds on a CPU. The original tools still load its export, except with RefineGAN."""
    full = full_size(variant)
    return replace(
        full,
        resolutions=full.resolutions[-1:],
        segment_frames=16,
        periods=(2, 3),
        latent_channels=16,
        hidden_channels=16,
        filter_channels=32,
        encoder_layers=2,
        posterior_layers=2,
        decoder_channels=64,
        resblock_kernels=(3,),
        resblock_dilations=((1, 3, 5),),
        speaker_channels=16,
        discriminator_narrowing=32,
    )
