"""Compiled blocks, with the CPU's compiler in the place of the GPU's."""

import pytest
import torch
import torch._inductor.config
from torch import nn

from tests.training_rig import settings_for
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Context, Source
from voxtune_common.training.step.compile import keep_compiled_code
from voxtune_common.training.step.micro_batch import MicroBatch
from voxtune_common.training.step.stepper import Stepper
from voxtune_toy.recipe import WIDTH, Gan

pytestmark = pytest.mark.slow


class Uncompilable(nn.Module):
    def forward(self, frames):
        if torch.compiler.is_compiling():
            # The tracer fails on this, as it would on code that it cannot follow.
            return frames.reshape(7, 7, 7, 7)
        return frames


class Gated(nn.Module):
    eager_calls = 0

    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(WIDTH, WIDTH)

    def forward(self, frames):
        if not torch.compiler.is_compiling():
            Gated.eager_calls += 1
        return frames + frames * self.gate(frames).sigmoid()


def run(block, steps, compile_blocks):
    class WithBlocks(Gan):
        def build(self):
            phases = super().build()
            self.generator.extend([block(), block()])
            return phases

        def blocks(self):
            return list(self.generator[-2:])

    torch.manual_seed(0)
    notices, settings = [], settings_for("toy", {"learning_rate": 0.01, "compile_blocks": compile_blocks})
    recipe = WithBlocks(Context("gan", settings, Source("gan"), torch.device("cpu"), notify=notices.append))
    stepper, losses = Stepper(recipe, recipe.build()), []
    for step in range(steps):
        examples = [recipe.synthetic_example(1 + step % 3)] * 2
        stepper.update([MicroBatch(collate(examples, {}), step, recipe.counts(examples), 2)], step, 1.0)
        losses.append(stepper.take_losses())
    assert not any(each._compiled_call_impl for each in recipe.blocks()), "scoring would compile them again"
    return losses, stepper.weights, notices


def test_a_failure_to_compile_gives_way_to_eager_updates_with_one_notice_and_no_harm():
    (*fallen_back, (notice,)), (*eager, _) = run(Uncompilable, 4, True), run(Uncompilable, 4, False)
    assert notice.startswith("The blocks could not be compiled (")
    torch.testing.assert_close(fallen_back, eager, rtol=0, atol=0)


def test_compiled_code_serves_several_blocks_and_shapes_and_learns_as_eager_blocks_do(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", "")
    keep_compiled_code(tmp_path)
    before = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    # Trying out each of the CPU's vector units, and precompiling headers, would take most of the time.
    with torch._inductor.config.patch({"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}):
        compiled, _, notices = run(Gated, 200, True)
    assert (notices, Gated.eager_calls) == ([], 0)

    eager, _, _ = run(Gated, 200, False)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] - before <= 2
    assert any((tmp_path / "fxgraph").iterdir())
    assert eager[-1]["error"] < eager[0]["error"] / 2
    torch.testing.assert_close(compiled, eager, rtol=1e-2, atol=1e-3)
