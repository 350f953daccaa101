import random

import pytest

from tests.common.audio.media import encoded, silent_film
from tests.datasets.rig import babble, prepared, wav, wavs
from tests.datasets.test_archives import tarred, zipped
from voxtune_common.audio import encode_flac

SOUND = babble(0.5, 16000)
MAKERS = {
    "wav": lambda: wav("x", 0.2),
    "flac": lambda: encode_flac(SOUND, 16000),
    "mp3": lambda: encoded(SOUND, 16000, "mp3", "mp3"),
    "mp4": lambda: encoded(SOUND, 16000, "mp4", "aac", video=True),
    "webm": lambda: encoded(SOUND, 16000, "webm", "libopus"),
    "opus": lambda: encoded(SOUND, 16000, "ogg", "libopus"),
    "zip": lambda: zipped(wavs("é.wav")),
    "tar.gz": lambda: tarred(wavs("é.wav"), "gz"),
    "tar.bz2": lambda: tarred(wavs("é.wav"), "bz2"),
}
COPIES = 40


def damaged(data, seed):
    """Cut short, or with a few bytes changed near either end, where the headers are."""
    draw, data = random.Random(seed), bytearray(data)
    if seed % 5 == 0:
        return bytes(data[: draw.randrange(len(data))])
    reach = draw.choice([50, 120, 1000])
    for _ in range(draw.randint(1, 4)):
        data[draw.randrange(-reach, reach)] = draw.choice([0, 1, 255, draw.randrange(256)])
    return bytes(data)


@pytest.mark.parametrize("suffix", MAKERS)
def test_a_damaged_file_gives_a_clip_or_a_problem_and_never_stops_the_others(tmp_path, suffix):
    whole = MAKERS[suffix]()
    files = {f"{seed}.{suffix}": damaged(whole, seed) for seed in range(COPIES)} | wavs("good.wav")
    result = prepared(tmp_path, files)
    mentioned = [clip.source for clip in result.clips] + [file for _, file, _ in result.brief]
    assert {path.partition("/")[0] for path in mentioned} == set(files)
    assert "good.wav" in [clip.source for clip in result.clips]


def test_unreadable_audio_is_a_problem_with_its_cause_and_its_remedy(tmp_path):
    result = prepared(tmp_path, {"empty.wav": b"", "film.mp4": silent_film()} | wavs("good.wav"))
    assert [(problem.file, problem.message, problem.remedy) for problem in result.problems if problem.file] == [
        ("empty.wav", "The audio file is empty.", "Copy or record it again."),
        ("film.mp4", "The file has no sound track.", ""),
    ]
