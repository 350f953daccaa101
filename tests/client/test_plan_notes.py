import pytest

from voxtune.plan_notes import notes_of, set_notes
from voxtune.v1.settings_pb2 import Plan, PlanNote

NOTES = {
    "No data was given, so this is for a typical 30 minutes.": PlanNote(
        reason="No data was given, so this is for a typical 30 minutes."
    ),
    "Clips without a transcript are left out: 3 in all.": PlanNote(
        reason="Clips without a transcript are left out: 3 in all."
    ),
    "speech_score_clips 8: that many.": PlanNote(setting="speech_score_clips", value="8", reason="that many"),
    "[gpt] device 2 × Tesla T4: no GPU: none. Really.": PlanNote(
        stage="gpt", setting="device", value="2 × Tesla T4", reason="no GPU: none. Really"
    ),
    "[sovits] memory: not calibrated.": PlanNote(stage="sovits", setting="memory", reason="not calibrated"),
    "[sovits] ScaledAdam is for stage 1 alone.": PlanNote(stage="sovits", reason="ScaledAdam is for stage 1 alone."),
}


@pytest.fixture
def plan():
    return Plan(stages=[{"name": "gpt"}, {"name": "sovits"}])


def test_the_sentences_are_made_from_the_typed_notes(plan):
    set_notes(plan, NOTES.values())
    set_notes(plan, plan.typed_notes)
    assert (plan.notes, plan.typed_notes) == (list(NOTES), list(NOTES.values()))


def test_a_plan_of_release_0_1_0_gets_typed_notes_from_its_sentences(plan):
    plan.notes.extend(NOTES)
    assert notes_of(plan) == list(NOTES.values())


def test_a_plan_with_one_stage_does_not_name_it():
    plan, note = Plan(stages=[{"name": "train"}]), PlanNote(stage="train", setting="steps", value="9", reason="why not")
    set_notes(plan, [note])
    assert plan.notes == ["steps 9: why not."]
    plan.ClearField("typed_notes")
    assert notes_of(plan) == [note]


def test_a_remark_that_reads_like_a_setting_stays_a_remark(plan):
    remark = PlanNote(reason="steps are cheap: take many.")
    set_notes(plan, [remark])
    assert notes_of(plan) == [remark]


def test_sentences_that_an_older_service_changed_win_over_the_typed_notes(plan):
    set_notes(plan, [PlanNote(stage="gpt", setting="micro_batch_size", value="8", reason="it fits")])
    plan.notes[:] = ["[gpt] micro_batch_size 4: 8 rows ran out of memory."]
    assert [(note.setting, note.value) for note in notes_of(plan)] == [("micro_batch_size", "4")]
