"""A plan's notes. Code reads and changes the typed ones, and the sentences in `Plan.notes` are made from those."""

import re
from collections.abc import Iterable

from voxtune.v1.settings_pb2 import Plan, PlanNote

# What a note may be about, besides a setting.
DEVICE, MEMORY = "device", "memory"

_SENTENCE_OF_0_1_0 = re.compile(
    r"(?:\[(?P<stage>[^\]]+)\] )?(?:(?P<setting>[a-z][a-z0-9_]*)(?: (?P<value>.+?))?: (?P<why>.*)\.|(?P<remark>.*))",
    re.S,
)


def subject(note: PlanNote) -> str:
    """Such as "batch_size 8". Empty for a remark."""
    return f"{note.setting} {note.value}" if note.value else note.setting


def sentence(note: PlanNote) -> str:
    return f"{subject(note)}: {note.reason}." if note.setting else note.reason


def stage_label(plan: Plan, note: PlanNote) -> str:
    return f"[{note.stage}] " if note.stage and len(plan.stages) > 1 else ""


def labelled_sentence(plan: Plan, note: PlanNote) -> str:
    return stage_label(plan, note) + sentence(note)


def set_notes(plan: Plan, notes: Iterable[PlanNote]) -> None:
    """The plan must have its stages already."""
    kept = Plan(typed_notes=notes).typed_notes  # Copies, since they may be the plan's own.
    plan.ClearField("typed_notes")
    plan.typed_notes.extend(kept)
    plan.notes[:] = [labelled_sentence(plan, note) for note in kept]


def notes_of(plan: Plan) -> list[PlanNote]:
    """Release 0.1.0 stored only the sentences, and in a rolling upgrade its services still change only those."""
    typed = {labelled_sentence(plan, note): note for note in plan.typed_notes}
    return [typed[each] if each in typed else _upgraded(plan, each) for each in plan.notes]


def _upgraded(plan: Plan, text: str) -> PlanNote:
    parts = _SENTENCE_OF_0_1_0.fullmatch(text)
    assert parts
    only_stage = plan.stages[0].name if len(plan.stages) == 1 and parts["setting"] else ""
    return PlanNote(
        stage=parts["stage"] or only_stage,
        setting=parts["setting"],
        value=parts["value"],
        reason=parts["why"] or parts["remark"],
    )
