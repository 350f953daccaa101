"""Seeded damage to every form. VOXTUNE_FUZZ_ROUNDS makes the run longer."""

import os
import random
import re

import pytest

from tests.datasets.forms import TIMED_FORMS, Said
from tests.datasets.reading import Reading

ROUNDS = int(os.environ.get("VOXTUNE_FUZZ_ROUNDS", 40))
TIME = re.compile(r"\d:\d\d[.,]\d{3} ?--> ?\d+:\d\d|\b\d\d?:\d\d:\d\d[.,]\d{3}\b")
SAID = [
    Said(0.5, 2.25, "ann", "The [door] <i>is</i> open."),
    Said(3.0, 5.0, "bob", "今 jin1 天 tian1 #1, (so) it rained."),
]
LISTS = {
    "pipes": {"m.csv": 'talk.wav|"One, two"|27\ntalk|ann|EN|Three\n#x\n\tjin1 tian1'},
    "colon": {"t.txt": "talk:一。,イチ。\ntalk_mic1:二"},
    "nested": {"m.json": '{"audio": {"path": "talk", "start_time": 1}, "messages": [{"role": "user", "content": 1}]}'},
    "lyrics": {"talk.lrc": "[ar:x]\n[00:01.00]One\n[00:02.00]\n"},
    "timit": {"talk.txt": "0 16000 One"},
}
SEEDS = {form: write(SAID) for form, write in TIMED_FORMS.items()} | LISTS
INSERTS = [
    *(bytes([byte]) for byte in b'\n\r\t |,;:"\\[]{}<>()-.09\0\xff'),
    *(b"-->", b"null", b"[]", b"{}", b"true", b"1e999", b"nan", b"-1", b'"\\ud800"', b"9" * 5000, "²٣".encode()),
]


def damaged(content, chance):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        end = at + chance.choice([0, 1, 1, 3, 12, len(data)])
        other = chance.randrange(len(data) + 1)
        data[at:end] = chance.choice([b"", chance.choice(INSERTS), chance.choice(INSERTS), data[other : other + 30]])
    return bytes(data)


@pytest.mark.parametrize("form", SEEDS)
def test_damage_gives_sound_entries_or_problems_and_never_a_crash(form):
    chance = random.Random(form)
    for _ in range(ROUNDS):
        files = dict(SEEDS[form])
        name = chance.choice(sorted(files))
        files[name] = damaged(files[name], chance)

        reading = Reading(["talk.wav", "other_mic1.wav"], files)

        for entry in reading.entries:
            (entry.text or "").encode(), entry.speaker.encode()
            assert not TIME.search(entry.text or ""), files
            assert entry.span is None or 0 <= entry.span.start < (entry.span.end or float("inf")), files
        assert all(problem.message and problem.remedy for problem in reading.problems)
