"""State that is written in the background, while graphs go on replaying, must resume to the same losses."""

from voxtune.internal.v1.selfcheck_pb2 import CheckResult
from voxtune_common.training import devices
from voxtune_common.training.checkpoint.async_writer import AsyncWriter
from voxtune_common.training.checkpoint.state import read_state, state_of, write_state
from voxtune_common.training.distributed import Ranks
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed, passed
from voxtune_hardware.selfcheck.runs import difference_between
from voxtune_hardware.selfcheck.small_recipe import small_run

BEFORE, AFTER = range(3), range(3, 6)


def run(bench: Bench) -> CheckResult:
    card, device, folder = bench.cards[0], bench.device, bench.scratch / "checkpoint"
    devices.tune(device, 0)
    unbroken, writer = small_run(card, device, cuda_graphs=True).train(BEFORE), AsyncWriter()
    saved_weights, (tensors, layout) = unbroken.sampled_weights(), state_of(unbroken.stepper)
    writer.write("state", tensors, lambda kept: write_state(kept, folder, Ranks()), lambda _: None, wait=False)
    unbroken.train(AFTER)
    writer.finish()
    writer.close()

    resumed = small_run(card, device, cuda_graphs=True)
    read_state(resumed.stepper, folder, layout, Ranks())
    if not resumed.sampled_weights().equal(saved_weights):
        raise CheckFailed("The checkpoint does not hold the weights as they were when it was taken.")
    if fault := difference_between(resumed.train(AFTER), unbroken):
        raise CheckFailed(f"After a resume, {fault}.")
    for graphs in (unbroken.stepper.graph_cache, resumed.stepper.graph_cache):
        if graphs and graphs.fault:
            raise CheckFailed(f"The graphs were dropped ({graphs.fault}).")
    return passed("A checkpoint was written in the background, and a run went on from it with the same losses.")
