"""The versions of GPT-SoVITS, and the ways in which they differ."""

from enum import StrEnum


class Version(StrEnum):
    V1 = "v1"
    V2 = "v2"
    V2_PRO = "v2Pro"
    V2_PRO_PLUS = "v2ProPlus"
    V3 = "v3"
    V4 = "v4"

    @property
    def is_pro(self) -> bool:
        """Whether stage 2 is also conditioned on a speaker network's vector."""
        return self in (Version.V2_PRO, Version.V2_PRO_PLUS)

    @property
    def is_flow(self) -> bool:
        """Whether stage 2 is flow matching with a vocoder, rather than a GAN."""
        return self in (Version.V3, Version.V4)

    @property
    def symbols(self) -> str:
        """The phoneme table, named for the version that brought it in."""
        return "v1" if self is Version.V1 else "v2"

    @property
    def sample_rate(self) -> int:
        """Of the speech that comes out."""
        return {Version.V3: 24_000, Version.V4: 48_000}.get(self, 32_000)
