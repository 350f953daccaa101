from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.reference_clips import machine_transcribed, main_speaker, rank_references, unusual_length


def test_the_main_speaker_has_the_most_clips_not_the_most_seconds():
    assert main_speaker([Clip(speaker="a", seconds=60), Clip(speaker="b", seconds=1), Clip(speaker="b")]) == "b"


def test_each_rule_only_breaks_the_ties_of_those_before_it():
    clips = [
        Clip(id="too long", speaker="a", seconds=11),
        Clip(id="guest", speaker="b", seconds=6),
        Clip(id="guessed", speaker="a", seconds=6, machine_transcribed=True),
        Clip(id="short", speaker="a", seconds=2),
        Clip(id="first of equals", speaker="a", seconds=7),
        Clip(id="second of equals", speaker="a", seconds=5),
    ]
    ranked = rank_references(
        clips, "a", last_resort=lambda clip: clip.seconds > 10, penalties=(machine_transcribed, unusual_length)
    )
    assert [clip.id for clip in ranked] == [
        "first of equals",
        "second of equals",
        "short",
        "guessed",
        "guest",
        "too long",
    ]
