"""A plan's notes. Code reads and changes the typed ones, and the sentences in `Plan.notes` are made from those."""

from collections.abc import Iterable

from voxtune.release_0_1_0 import upgraded_note
from voxtune.v1.settings_pb2 import Plan, PlanNote

# What a note may be about, besides a setting.
DEVICE, MEMORY = "device", "memory"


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
    return [typed[each] if each in typed else upgraded_note(plan, each) for each in plan.notes]
