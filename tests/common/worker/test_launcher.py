"""Children that a fork server makes behave as spawned ones do, and what would break a fork is left to each child."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from tests.real_stack import has_ended, wait_until
from voxtune.fields import TRAINERS
from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.internal.v1.work_pb2 import Assignment
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CUDA, Device
from voxtune_common.hardware.machine import System
from voxtune_common.stage_kinds import TRAIN
from voxtune_common.trainer import load_trainer
from voxtune_common.worker.imports import attempt_imports, inference_imports
from voxtune_common.worker.launch import child_environment
from voxtune_common.worker.launcher import Launcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks")

MODULES = {
    # Its sum is large enough for OpenMP's threads.
    "heavy": "import os, torch\nprint('heavy says hello')\nIMPORTER = os.getpid()\ntorch.ones(2**22).sum()",
    "threaded": "import threading, time\nthreading.Thread(target=time.sleep, args=(999,), daemon=True).start()",
    "starts_cuda": "import ctypes\nctypes.CDLL(f'{__file__.rpartition(\"/\")[0]}/libcuda.so.1').cuInit(0)",
    "loads_cuda": "import ctypes\nctypes.CDLL(f'{__file__.rpartition(\"/\")[0]}/libcuda.so.1')",
    "broken": "raise ImportError('half installed')",
    "light": "import sys\nprint(int('torch' in sys.modules))",
    "child": """
import gc, json, os, sys, heavy, torch
print(json.dumps({
    "importer": heavy.IMPORTER, "arguments": sys.argv[1:], "environment": dict(os.environ), "session": os.getsid(0),
    "threads": torch.get_num_threads(), "sum": torch.ones(2**22).sum().item(), "collects": gc.isenabled(),
    "descriptors": len(os.listdir("/proc/self/fd")),
}))
print("a line of the log", file=sys.stderr)
exec(sys.stdin.readline())
""",
}
DRIVER = (
    "static int started; int cuInit(int flags) { started = 1; return 0; }"
    "int cuDeviceGetCount(int *count) { *count = 1; return started ? 0 : 3; }"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    for name, text in MODULES.items():
        (folder / f"{name}.py").write_text(text)
    compiler = ["gcc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1", "-xc", "-"]
    subprocess.run(compiler, input=DRIVER, text=True, check=True)
    return folder


class Children:
    def __init__(self, folder, system=System.LINUX, idle_seconds=60):
        self.folder, self.launcher, self.log = folder, Launcher(system, idle_seconds), []

    def environment(self, card):
        inherited = os.environ | {"PYTHONPATH": str(self.folder), "OMP_NUM_THREADS": "2", "MKL_DYNAMIC": "false"}
        return child_environment(inherited, [Device(id=card, kind=DEVICE_KIND_CUDA)] if card else [], 2, 1)

    async def start(self, module="child", imports=("torch", "heavy"), card="GPU-a"):
        """The child, and its first answer."""
        child = await self.launcher.start(module, self.folder, self.environment(card), imports, self.log.append)
        return child, json.loads(await anext(child.lines()))

    def run(self, last_words="", **options):
        async def main():
            child, answer = await self.start(**options)
            child.tell(f"{last_words}\n".encode())
            return child, answer, await child.end()

        return asyncio.run(main())

    def is_forked(self, *imports, card="GPU-a"):
        return self.run(module="light", imports=("torch", *imports), card=card)[1] == 1


@pytest.fixture(scope="module")
def children(folder):
    return Children(folder)


def test_children_share_one_import_and_each_has_its_own_gpu_session_and_log(children):
    children.log.clear()
    runs = {card: children.run(card=card) for card in ("GPU-a", "GPU-b")}

    (importer,) = {answer["importer"] for _, answer, _ in runs.values()}
    assert psutil.Process(importer).ppid() == os.getpid()
    for card, (child, answer, _) in runs.items():
        # torch leaves some variables of its own.
        assert answer["environment"].items() >= children.environment(card).items()
        assert "PYTORCH_NVML_BASED_CUDA_CHECK" not in answer["environment"]
        assert (answer["session"], answer["arguments"]) == (child.pid, [str(children.folder)])
        assert (answer["threads"], answer["sum"], answer["collects"]) == (2, 2**22, True)
    assert children.log == ["heavy says hello", "a line of the log", "a line of the log"]


@pytest.mark.parametrize(
    ("last_words", "ending", "crashed"),
    [
        ("", "exited with status 0", False),
        ("1 / 0", "exited with status 1", True),
        (f"os.kill(os.getpid(), {signal.SIGSEGV})", "was killed by SIGSEGV", True),
        (f"os.kill(os.getpid(), {signal.SIGTERM})", "was killed by SIGTERM", False),
    ],
)
def test_the_worker_hears_how_a_child_ended(children, last_words, ending, crashed):
    child, _, said = children.run(last_words)
    assert (said, child.crashed) == (ending, crashed)


def test_a_child_holds_no_pipe_of_another(children):
    async def main():
        started = [await children.start() for _ in range(3)]
        assert len({answer["descriptors"] for _, answer in started}) == 1
        assert [await child.end() for child, _ in started] == ["exited with status 0"] * 3

    asyncio.run(main())


def test_a_child_that_is_given_up_while_it_starts_does_not_stay(children):
    server = psutil.Process(children.run()[1]["importer"])

    async def main():
        server.suspend()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(children.start(), 0.2)
        server.resume()

    asyncio.run(main())
    children.run()
    wait_until(lambda: not server.children())


def test_a_child_outlives_its_fork_server_and_the_next_gets_a_new_one(children):
    async def main():
        child, answer = await children.start()
        os.kill(answer["importer"], signal.SIGKILL)
        wait_until(lambda: not psutil.pid_exists(answer["importer"]))
        later, later_answer = await children.start()
        assert child.alive
        child.tell(b"print(7)\n")
        assert await anext(child.lines()) == b"7\n"
        await asyncio.gather(child.end(), later.end())
        assert has_ended(child.pid)
        assert later_answer["importer"] != answer["importer"]

    asyncio.run(main())


def test_an_import_that_would_break_a_fork_is_left_to_each_child(children):
    assert children.is_forked("loads_cuda")
    for unsafe in ("starts_cuda", "threaded", "broken"):
        assert not children.is_forked(unsafe)
    assert all(children.is_forked(unsafe) for unsafe in ("starts_cuda", "threaded", "broken"))


def test_a_fork_server_stays_while_it_has_a_child_and_then_leaves(folder):
    children = Children(folder, idle_seconds=0.2)
    _, answer, ending = children.run("import time; time.sleep(0.5); os._exit(3)")
    assert ending == "exited with status 3"
    wait_until(lambda: not psutil.pid_exists(answer["importer"]))


@pytest.mark.parametrize("system", [System.MACOS, System.WINDOWS])
def test_other_systems_spawn(folder, system):
    assert not Children(folder, system).is_forked()


def test_after_a_fault_children_on_a_gpu_are_spawned(folder):
    children = Children(folder)
    children.launcher.stop_forking_for_gpus()
    assert not children.is_forked()


@pytest.mark.parametrize("name", TRAINERS)
def test_every_module_that_a_trainer_names_exists(name):
    trainer, named = load_trainer(name), set()
    for base in trainer.bases:
        source = {"trainer": name, "base": base.name}
        named.update(attempt_imports(trainer, Assignment(stage={"kind": TRAIN.number}, train={"base": source})))
        named.update(inference_imports(trainer, InferRequest(source=source)))
    assert [module for module in named if not find_spec(module)] == []
