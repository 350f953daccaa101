"""What several ranks hold that one does not, against the made-up trainer's round figures."""

from voxtune_common.batch_rule import BatchRule
from voxtune_common.hardware.machine import GIB
from voxtune_common.hardware.memory import MemoryModel
from voxtune_hardware.planning.memory_fit import NO_HEADROOM, Split, Workload, peak_bytes

# 1 GiB of weights, all trained, and rows too short to count.
WORKLOAD = Workload(
    MemoryModel("tests.hardware", "medium").figures(), BatchRule(8, 0), 0.001, 0.001, half=True, measured=NO_HEADROOM
)


def gib(split, ranks):
    return round(peak_bytes(WORKLOAD, split, ranks) / GIB, 2)


def test_ddp_holds_the_gradients_twice():
    assert (gib(Split(), 1), gib(Split(), 2)) == (4, 5)


def test_fsdp_scores_with_a_whole_model_beside_a_gathered_one():
    assert gib(Split(sharded=True), 8) == round(1 + 1 + 3 / 8, 2)
