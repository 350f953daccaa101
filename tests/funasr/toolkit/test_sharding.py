"""Each family's blocks under FSDP2 and recomputation."""

import re

import psutil
import pytest
import torch
import torch.distributed as dist

from tests.datasets.rig import wav
from tests.funasr.toolkit.models import CPU, SMOKE_BASES, built, examples_of, loss_of, official, spoken
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_SUCCEEDED
from voxtune_common.training.step import parallelize


@pytest.fixture
def lone_rank(monkeypatch):
    """Even on one rank, a weight that is read outside its block's forward is a DTensor there, and fails."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", next(name for name in psutil.net_if_addrs() if name.startswith("lo")))
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@pytest.mark.parametrize(
    ("base", "settings"),
    [
        *((base, {"dropout": 0.1}) for base in SMOKE_BASES),
        # All of SenseVoice's adapters are in its encoder.
        *((base, {"lora_rank": 2, "train_encoder": base == "smoke-sensevoice"}) for base in SMOKE_BASES),
        ("smoke-nano", {"freeze": ["llm"], "train_encoder": False}),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_sharded_and_recomputed_blocks_give_the_same_gradients(lone_rank, base, settings):
    gradients = []
    for sharded in (False, True):
        torch.manual_seed(0)
        made = built(base, **settings)
        with torch.no_grad():
            examples = examples_of(made, spoken("hi", 0.3, 1), spoken("你好", 0.4, 2))
        if sharded:
            parallelize.recompute(made.blocks())
            parallelize.shard(made.network, made.blocks(), CPU, ranks=1)
        loss_of(made, examples).backward()
        trained = [(name, each) for name, each in made.network.named_parameters() if each.requires_grad]
        gradients.append({name: parallelize.whole(each.grad) for name, each in trained})
    torch.testing.assert_close(*gradients)


def recordings(folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.wav").write_bytes(wav(f"{folder.name} {number}"))
        (folder / f"{number}.txt").write_text(f"clip {number}")
    return folder


def second_rank(stack):
    descendants = psutil.Process(stack.process.pid).children(recursive=True)
    (rank,) = [each for each in descendants if each.status() != "zombie" and each.environ().get("RANK") == "1"]
    return rank


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.skipif(not psutil.LINUX, reason="Several ranks need Linux")
def test_nano_on_two_sharded_ranks_is_killed_within_a_split_and_ends_like_an_unbroken_run(stack, tmp_path):
    # 32 equally long clips in twos make splits of 8 updates, and no checkpoint falls at the end of one.
    settings = {
        "parallelism": "fsdp",
        "batch_size": 2,
        "data_splits": 2,
        "checkpoint_every_steps": 13,
        "loader_workers": 0,
    }
    settings |= {"evaluate_every_steps": 20, "dropout": 0.1, "spec_augment": True, "scheduler": "warmuplr"}
    command = ["train", "funasr", recordings(tmp_path / "train", 32), "--eval", recordings(tmp_path / "test", 2)]
    command += ["--base", "smoke-nano", "--steps", 40, "--device", "cpu", "--gpus", 2, "--detach"]
    command += [f"--set={name}={value}" for name, value in settings.items()]

    runs = {}
    for name in ("unbroken", "killed"):
        job_id, events = stack.json(*command)["id"], []
        for event in stack.client.watch_job(job_id):
            events.append(event)
            if name == "killed" and (event.checkpoint.kind, event.checkpoint.step) == (CHECKPOINT_KIND_RESUME, 13):
                second_rank(stack).kill()
        job = stack.client.get_job(job_id)
        assert job.state == JOB_STATE_SUCCEEDED, job.failure
        stack.run("models", "download", job.model_id, tmp_path / name)
        runs[name] = job, events

    (unbroken, unbroken_events), (killed, killed_events) = runs.values()
    assert (unbroken.attempt, killed.attempt) == (1, 2)
    assert any(re.search(r"checkpoint of step (13|26|39)\b", event.notice) for event in killed_events)
    places = [
        {each.step.step: (each.step.epoch, each.step.split) for each in events if each.step.step % 13 == 0}
        for events in (unbroken_events, killed_events)
    ]
    assert places[0] == places[1]
    assert len(set(places[0].values())) > 2
    assert dict(killed.best) == dict(unbroken.best)
    assert killed.best["loss"] < killed.baseline["loss"]
    whole = official(tmp_path / "killed").model.state_dict()
    torch.testing.assert_close(whole, torch.load(tmp_path / "unbroken" / "model.pt"), rtol=0, atol=0)
