from dataclasses import replace

from hypothesis import assume, given
from hypothesis import strategies as st

from tests.hardware.made_up import DATA, demand, gpu, plan, settings_of, worker
from tests.stand_in_driver import CARDS
from voxtune.errors import DoesNotFit
from voxtune.v1 import settings_pb2 as pb
from voxtune_common.hardware.machine import GIB, MIB

cards = st.sampled_from(sorted(CARDS)).map(gpu)
demands = st.builds(
    lambda base, count, clips, longest, settings: demand(
        base,
        count=count,
        data=type(DATA)(
            clip_count=clips, transcribed_count=clips, seconds=clips * longest / 2, longest_seconds=longest
        ),
        **settings,
    ),
    st.sampled_from(["small", "medium", "large"]),
    st.integers(0, 2),
    st.integers(1, 5000),
    st.floats(0.5, 30),
    st.fixed_dictionaries(
        {},
        optional={
            "batch_size": st.integers(1, 300),
            "batch_seconds": st.floats(1, 2000),
            "ema_decay": st.just(0.99),
            "optimizer": st.sampled_from([pb.OPTIMIZER_ADAMW, pb.OPTIMIZER_ADAMW_8BIT]),
        },
    ),
)


def planned_on(wanted, card):
    try:
        return plan(wanted, worker(card, replace(card, id="GPU-twin")))
    except DoesNotFit:
        return None


@given(demands, cards, st.floats(0, 1))
def test_plan_never_exceeds_the_device(wanted, card, free_share):
    card = replace(card, free_bytes=int(card.total_bytes * free_share))
    planned = planned_on(wanted, card)
    assume(planned)
    waits = any("will wait" in note for note in planned.notes)
    stage = planned.stages[0]
    assert 0 < stage.estimated_peak_bytes <= stage.memory_limit_bytes
    assert stage.memory_limit_bytes + 512 * MIB <= (card.total_bytes if waits else card.free_bytes)
    chosen = stage.settings.common
    assert not (chosen.optimizer == pb.OPTIMIZER_ADAMW_8BIT and chosen.parallelism == pb.PARALLELISM_FSDP)


@given(demands, cards, st.floats(1, 2))
def test_more_vram_never_gives_a_smaller_micro_batch(wanted, card, start):
    micro_batches = []
    for step in range(30):  # Each size is 15% above the last, so that no rung of the ladder is stepped over.
        size = int(start * 1.15**step * 2 * GIB)
        planned = planned_on(wanted, replace(card, total_bytes=size, free_bytes=size))
        micro_batches.append(settings_of(planned).micro_batch_size if planned else 0)
    assert micro_batches == sorted(micro_batches)
    assert micro_batches[-1] > 0


@given(demands, cards)
def test_effective_batch_does_not_depend_on_the_device(wanted, card):
    on_gpu = planned_on(wanted, card)
    assume(on_gpu)
    wanted.placement.CopyFrom(pb.Placement(device="cpu"))
    one, other = settings_of(on_gpu), settings_of(plan(wanted, worker()))
    for name in ("batch_size", "batch_seconds", "learning_rate", "steps", "seed", "evaluate_every_steps"):
        assert getattr(one, name) == getattr(other, name)
