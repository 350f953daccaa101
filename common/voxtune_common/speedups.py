"""The settings that only make training faster, and so are the first to go when it meets trouble."""

from voxtune.v1.settings_pb2 import CommonSettings

SPEEDUPS = ("cuda_graphs", "compile_blocks", "data_on_device")


def drop_speedups(common: CommonSettings) -> list[str]:
    """Returns the settings that it turned off, which then stay off."""
    dropped = [name for name in SPEEDUPS if getattr(common, name)]
    for name in dropped:
        setattr(common, name, False)
    return dropped
