import numpy as np
import pytest
import soundfile

from voxtune_common.audio import Audio
from voxtune_common.runners.songs import BACKING_GAIN, mixed


@pytest.mark.parametrize("voice_seconds", [0.5, 1, 2])
def test_a_mix_is_as_long_as_its_music_and_never_clips(tmp_path, voice_seconds):
    music = np.tile([0.7, -0.2], (16_000, 1))
    soundfile.write(tmp_path / "backing.flac", music * BACKING_GAIN, 16_000, "PCM_24")
    voice = [Audio(np.full(int(2000 * voice_seconds), 0.4, np.float32), 8000)] * 4
    notice, *blocks = mixed(["A notice", *voice], tmp_path / "backing.flac")
    samples = np.concatenate([block.samples for block in blocks])
    assert (notice, samples.shape) == ("A notice", music.shape)
    assert samples[4000] == pytest.approx([0.996, 0.2], abs=1e-3)
    assert np.abs(samples).max() <= 1
