import numpy as np
import pytest

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio
from voxtune_f5.reference import named_clip, prepare_voice, reference_candidates


def hum(seconds, level=0.3, pause=0.0, rate=16000):
    wave = level * np.sin(2 * np.pi * 200 * np.arange(int(seconds * rate)) / rate)
    return Audio(np.pad(wave, int(pause * rate)).astype(np.float32), rate)


@pytest.mark.parametrize("level", [0.3, 0.003])
def test_silence_at_the_edges_is_cut_however_quiet_the_voice(level):
    voice = prepare_voice(hum(2, level, pause=10), "Some words.")
    assert voice.audio.rate == 24000
    assert voice.audio.seconds == pytest.approx(2.05, abs=0.021)


@pytest.mark.parametrize(
    ("audio", "text", "message"),
    [
        (hum(2, level=0), "Some words.", "silent"),
        (hum(25), "Some words. " * 30, "takes 0.1 to 20 s"),
        (hum(1), "Some words. " * 30, "exact words"),
        (hum(10), "Hi", "exact words"),
    ],
    ids=["silent", "long", "too many words", "too few words"],
)
def test_a_voice_that_would_give_noise_is_refused(audio, text, message):
    with pytest.raises(InvalidInput, match=message):
        prepare_voice(audio, text)


def clip(name, seconds=6.0, pace=15, end=".", **fields):
    text = "a" * int(seconds * pace - 1) + end
    return Clip(id=name, source=f"wavs/{name}.wav", seconds=seconds, text=text, **fields)


def test_the_reference_is_a_whole_sentence_of_the_main_speaker_at_the_usual_pace():
    clips = [
        clip("endless", seconds=25),
        clip("long", seconds=14),
        clip("guest", speaker="guest"),
        clip("brief", seconds=1),
        clip("guessed", machine_transcribed=True),
        clip("unfinished", end=","),
        clip("hurried", pace=25),
        clip("good"),
    ]
    ranked = [each.id for each in reference_candidates(clips)]
    assert ranked == ["good", "hurried", "unfinished", "guessed", "brief", "guest", "long"]


def test_a_reference_clip_can_be_named_by_its_file():
    clips = [clip("one"), clip("two")]
    assert named_clip(clips, "two.wav") is named_clip(clips, "wavs/two.wav") is clips[1]
    with pytest.raises(InvalidInput, match="names 0 of the clips"):
        named_clip(clips, "three")
