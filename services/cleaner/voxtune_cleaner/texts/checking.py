"""Flags the transcripts that disagree with what a recogniser heard."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from statistics import median
from typing import NamedTuple

from voxtune.internal.v1.cleaning_pb2 import Hearing
from voxtune.internal.v1.samples_pb2 import Stretch
from voxtune.v1 import cleaning_pb2
from voxtune.v1.cleaning_pb2 import CLEANING_STEP_CHECK_TEXT
from voxtune.v1.clips_pb2 import CLIP_FLAG_KIND_WRONG_TEXT
from voxtune_common.corpus.draft import Draft
from voxtune_common.corpus.measures import spoken_letters

# A text is wrong if this share of it differs or, where the recogniser errs much, so many times its usual share.
WRONG_SHARE, TIMES_USUAL, MOST_SHARE = 0.3, 2.5, 0.75
# So it is if about four words in a row differ, where the recogniser is this good.
WRONG_RUN_LETTERS, GOOD_SHARE = 16, 0.08
# Past this it cannot be told whether the texts or the recogniser are at fault.
HOPELESS_SHARE = 0.5


class Difference(NamedTuple):
    share: float
    # In letters.
    longest_run: float


def difference(reading: Sequence[Stretch]) -> Difference:
    """By letters, so that a name which is spelled another way counts for little."""
    runs, length = [0.0], 0
    for same, group in groupby(reading, lambda stretch: stretch.said == stretch.heard):
        said, heard = ("".join(side).replace(" ", "") for side in zip(*((s.said, s.heard) for s in group), strict=True))
        length += (longer := max(spoken_letters(said), spoken_letters(heard)))
        if not same:
            blocks = SequenceMatcher(None, said, heard, autojunk=False).get_matching_blocks()
            runs.append(longer * (1 - sum(size for *_, size in blocks if size > 1) / max(len(said), len(heard), 1)))
    return Difference(sum(runs) / max(1, length), max(runs))


def check_texts(draft: Draft, hearings: Mapping[str, Hearing], keep: bool) -> None:
    heard = [(s.clip, hearings[s.clip.id]) for s in draft.kept if s.clip.id in hearings]
    checked = [(clip, each, difference(each.reading)) for clip, each in heard if each.reading or each.confirmed]
    if not checked:
        draft.note(
            CLEANING_STEP_CHECK_TEXT,
            "There is no typed text that it could check.",
            cleaning_pb2.STEP_OUTCOME_NOT_NEEDED,
        )
        return
    usual = median(found.share for *_, found in checked)
    bar, hopeless, flagged = min(MOST_SHARE, max(WRONG_SHARE, TIMES_USUAL * usual)), usual > HOPELESS_SHARE, 0
    for clip, hearing, found in checked:
        if found.share > bar or (found.longest_run >= WRONG_RUN_LETTERS and usual < GOOD_SHARE):
            reason = f"{found.share:.0%} of its text differs from what the recogniser heard."
            clip.flags.add(kind=CLIP_FLAG_KIND_WRONG_TEXT, reason=reason, heard=hearing.text)
            clip.dropped = not (keep or hopeless)
            flagged += 1
    message = f"{flagged:,} of {len(checked):,} texts disagree with what the recogniser heard."
    if hopeless:
        message += (
            " None was dropped, since most do. Check that the rows are not shifted, and that it knows the language."
        )
    elif flagged:
        message += " Their clips were flagged and kept." if keep else " Their clips were dropped."
    draft.note(CLEANING_STEP_CHECK_TEXT, message)
