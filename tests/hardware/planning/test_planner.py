"""The expected figures are worked by hand from memory.json.

"medium" has 1 GiB of weights, so 4 GiB with gradients and moments, or 2.51 with 8-bit moments. A 10 s row takes 1 GiB
in half precision, and a quarter of that with recomputation. "large" has six times the weights and twice the row.
An unconfirmed estimate is 1.25 times that, and the CUDA context takes 0.5 GiB.
"""

from dataclasses import replace

import pytest

from tests.hardware.made_up import (
    A100,
    DATA,
    HOST,
    PASCAL,
    RTX_3090,
    T4,
    TRAINERS,
    demand,
    gpu,
    gpu_with,
    note,
    plan,
    settings_of,
    worker,
)
from voxtune.errors import DoesNotFit, InvalidInput
from voxtune.v1 import settings_pb2 as pb
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune_common.hardware.machine import GIB, MIB, Device, DeviceKind, System
from voxtune_common.hardware.torch_build import PUBLISHED_BUILDS
from voxtune_hardware.planning.planner import plan_for_described, plan_for_fleet
from voxtune_hardware.planning.registry import Registry

ADAMW, EIGHT_BIT = pb.OPTIMIZER_ADAMW, pb.OPTIMIZER_ADAMW_8BIT
APPLE = Device("mps-box", DeviceKind.MPS, "Apple GPU", 32 * GIB, 32 * GIB, unified_memory=True)


def described(name, vram, capability, wanted=None):
    card = DescribedGpu(name=name, vram_gib=vram, capability=capability)
    return plan_for_described(wanted or demand(), card, HOST, {}, PUBLISHED_BUILDS[0], TRAINERS)


@pytest.mark.parametrize(
    ("vram", "micro_batch", "recompute", "optimizer", "peak"),
    [
        (80, 32, False, ADAMW, 45),
        (24, 11, False, ADAMW, 18.75),  # 14 rows would fit, but three passes of 11 are as few.
        (7, 1, False, ADAMW, 6.25),
        (6, 1, True, ADAMW, 5.3125),
        (4, 1, True, EIGHT_BIT, 3.447),
    ],
)
def test_ladder_is_micro_batch_then_recomputation_then_8_bit(vram, micro_batch, recompute, optimizer, peak):
    planned = plan(demand(batch_size=32), worker(gpu_with(vram)))
    chosen = settings_of(planned)
    assert (chosen.micro_batch_size, chosen.activation_checkpointing) == (micro_batch, recompute)
    assert (planned.optimizer, chosen.batch_size) == (optimizer, 32)
    assert planned.estimated_peak_bytes == pytest.approx(peak * GIB, rel=1e-3)
    assert planned.stages[0].memory_limit_bytes == (vram - 0.5) * GIB


def test_below_the_last_rung_the_job_is_refused_with_both_numbers_and_not_sent_to_the_cpu():
    with pytest.raises(DoesNotFit, match=r"needs about 3\.9 GiB at its smallest batch; .* has 3\.0 GiB.*--device cpu"):
        plan(demand(), worker(gpu_with(3)))


def test_every_choice_has_a_reason_and_a_users_setting_has_none():
    planned = plan(demand(seed=7), worker(gpu(T4)))
    chosen = {field.name for field, _ in settings_of(planned).ListFields()} - {"seed"}
    assert {each.split()[0] for each in planned.notes if ": " in each} == chosen | {"memory"}
    assert chosen >= {"precision", "optimizer", "micro_batch_size", "parallelism", "loader_workers", "keep_checkpoints"}
    assert settings_of(planned).seed == 7


def test_estimate_says_whether_a_gpu_confirmed_it():
    assert "25% headroom, as no GPU has confirmed it" in note(plan(demand(), worker(gpu(T4))), "memory")
    confirmed = plan(demand("small", batch_size=32, cuda_graphs=False, data_on_device=False), worker(gpu(T4)))
    assert "measured on NVIDIA H100" in note(confirmed, "memory")
    assert confirmed.estimated_peak_bytes == pytest.approx(1.05 * GIB, rel=1e-3)


def test_model_without_figures_tries_its_whole_batch_and_says_so():
    planned = plan(demand("uncalibrated", batch_size=32), worker(gpu(T4)))
    assert (settings_of(planned).micro_batch_size, planned.estimated_peak_bytes) == (32, 0)
    assert "not been calibrated" in note(planned, "memory")


def test_plan_is_made_from_free_memory():
    shared = gpu(RTX_3090, free_bytes=7 * GIB)
    assert settings_of(plan(demand(), worker(shared))).micro_batch_size == 1
    assert "will wait" in note(plan(demand(), worker(replace(shared, free_bytes=GIB))), "memory")


def test_moving_average_counts_as_one_more_copy():
    peaks = [plan(demand(ema_decay=decay), worker(gpu(A100))).estimated_peak_bytes for decay in (0, 0.99)]
    assert peaks[1] - peaks[0] == pytest.approx(1.25 * GIB)


def test_batch_in_seconds_is_not_split_for_its_short_clips():
    planned = plan(demand(batch_size=64, batch_seconds=45, cuda_graphs=False), worker(gpu(A100)))
    assert settings_of(planned).micro_batch_size == 5  # Four rows of 10 s, but fifteen of 3 s.
    assert planned.estimated_peak_bytes == pytest.approx(1.25 * 8.5 * GIB, rel=1e-3)


def test_job_too_large_for_one_card_is_sharded_over_as_few_as_will_do():
    stage = plan(demand("large", optimizer=ADAMW), worker(*(gpu_with(24, number) for number in range(8)))).stages[0]
    # Scoring takes most: (6 + 6 + 18 / 3 + 1) * 1.25 is over 23.25 GiB; with four cards it is 21.9.
    assert (stage.device_count, stage.settings.common.parallelism) == (4, pb.PARALLELISM_FSDP)


def test_job_that_asks_for_several_cards_is_sharded_and_keeps_its_optimizer():
    common = settings_of(plan(demand("large", count=4), worker(*(gpu_with(24, number) for number in range(4)))))
    assert common.parallelism == pb.PARALLELISM_FSDP
    assert common.optimizer == ADAMW


def test_job_that_could_train_sharded_but_not_score_is_refused():
    # Training would take (24 / 8 + 6 + 0.75 + 0.5) * 1.25 = 12.8 of a card's 14.25 GiB.
    with pytest.raises(DoesNotFit, match=r"needs about 19\.8 GiB"):
        plan(demand("large"), worker(*(gpu(T4, number) for number in range(8))))


def test_several_gpus_share_the_batch_under_ddp():
    stage = plan(demand(count=2, batch_size=8), worker(gpu(A100), gpu(A100, 1))).stages[0]
    assert (stage.settings.common.parallelism, stage.settings.common.micro_batch_size) == (pb.PARALLELISM_DDP, 4)


def test_unlike_gpus_in_one_job_get_what_suits_the_weaker():
    planned = plan(demand(count=2), worker(gpu(A100), gpu(T4, 1)))
    assert (planned.precision, planned.stages[0].memory_limit_bytes) == (pb.PRECISION_FP16, 14.25 * GIB)


def test_cpu_ranks_are_processes_on_one_device():
    stage = plan(demand(device="cpu", count=2, parallelism=pb.PARALLELISM_FSDP), worker(gpu(T4))).stages[0]
    assert (stage.device_name, stage.device_count, stage.memory_limit_bytes) == ("CPU", 2, 0)


@pytest.mark.parametrize("devices", [(), (APPLE,)])
def test_8_bit_optimizer_gives_way_to_adamw_off_cuda(devices):
    planned = plan(demand(optimizer=EIGHT_BIT), worker(*devices))
    assert (planned.optimizer, planned.precision) == (ADAMW, pb.PRECISION_FP32)
    assert "CUDA only" in note(planned, "optimizer")


def test_users_settings_win_where_they_can_run():
    given = {"optimizer": EIGHT_BIT, "precision": pb.PRECISION_FP32, "micro_batch_size": 3, "loader_workers": 30}
    chosen = settings_of(plan(demand(activation_checkpointing=True, **given), worker(gpu(A100))))
    assert {name: getattr(chosen, name) for name in given} == given
    assert chosen.activation_checkpointing


def test_users_micro_batch_is_kept_by_recomputing():
    chosen = settings_of(plan(demand(micro_batch_size=16), worker(gpu(T4))))
    assert (chosen.micro_batch_size, chosen.activation_checkpointing) == (16, True)


@pytest.mark.parametrize(
    ("wanted", "devices", "message"),
    [
        (demand(precision=pb.PRECISION_BF16), [gpu(T4)], "needs compute capability 8.0, and Tesla T4 has 7.5"),
        (demand("small", precision=pb.PRECISION_FP16), [gpu("NVIDIA GeForce GTX 1650")], "NaNs"),
        (demand(batch_size=64, micro_batch_size=64), [gpu(T4)], "at micro_batch_size 64; .* leave micro_batch_size"),
        (demand(optimizer=ADAMW), [gpu_with(4)], r"5\.8 GiB .* leave optimizer unset"),
        (demand(count=3), [gpu(T4), gpu(T4, 1)], "needs 3 GPUs on one worker"),
        (demand(count=2), [gpu(A100, n, mig_slice=True) for n in (0, 1)], "MIG slice"),
        (demand(count=2), [], "No f5 worker has a usable GPU"),
        (demand(device="cuda"), [gpu(PASCAL, unusable="torch has no kernels")], "1050 Ti, torch has no kernels"),
        (demand(device="0"), [gpu(PASCAL, unusable="torch has no kernels")], "cannot be used: torch has no kernels"),
        (demand(device="mps"), [gpu(T4)], "usable Apple GPU"),
        (demand(device="tpu"), [gpu(T4)], r"'tpu' is not a device .* GPU-0-Tesla T4"),
        (demand(device="-1"), [gpu(T4), gpu(T4, 1)], "'-1' is not a device"),
        (demand(device=","), [gpu(T4)], "',' is not a device"),
        (demand(device="GPU-"), [gpu(T4), gpu(T4, 1)], "more than one"),
    ],
)
def test_setting_that_the_hardware_cannot_meet_is_refused_at_once(wanted, devices, message):
    with pytest.raises(DoesNotFit, match=message):
        plan(wanted, worker(*devices))


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (demand(optimizer=EIGHT_BIT, parallelism=pb.PARALLELISM_FSDP), "does not work under FSDP2"),
        (demand("small", parallelism=pb.PARALLELISM_FSDP), "cannot be sharded"),
        (demand("small", activation_checkpointing=True), "no layers to recompute"),
        (demand(count=2, parallelism=pb.PARALLELISM_NONE), "means one device"),
        (demand(count=1, parallelism=pb.PARALLELISM_DDP), "need several devices"),
        (demand(count=2, device="cuda:1"), "names fewer"),
        (demand(device="0,cpu-box"), "a CPU among"),
        (demand(steps=5, epochs=5), "Set one of them"),
        (demand(precision=pb.PRECISION_UNSPECIFIED), "fp32, fp16, bf16"),
        (demand(optimizer=pb.OPTIMIZER_SCALED_ADAM), "first stage of sovits"),
        (demand("huge"), "no base named 'huge'"),
    ],
)
def test_settings_that_contradict_are_refused(wanted, message):
    with pytest.raises(InvalidInput, match=message):
        plan(wanted, worker(gpu(T4), gpu(T4, 1)))


def test_another_trainers_settings_are_refused():
    wanted = demand()
    wanted.settings.rvc.SetInParent()
    with pytest.raises(InvalidInput, match="for rvc, but the trainer is f5"):
        plan(wanted, worker())


@pytest.mark.parametrize("pin", ["1", "cuda:1", "gpu-1", gpu(A100, 1).id])
def test_device_is_pinned_by_number_id_or_the_start_of_it(pin):
    assert plan(demand("small", device=pin), worker(gpu(T4), gpu(A100, 1))).stages[0].device_name == A100


@pytest.mark.parametrize("pin", ["0-2", "0,2", "2, 0,", "cuda:0,cuda:2", "GPU-0,GPU-2"])
def test_list_of_gpus_takes_just_those_and_may_be_written_as_in_applio(pin):
    stage = plan(demand(device=pin), worker(gpu(A100), gpu(T4, 1), gpu(RTX_3090, 2))).stages[0]
    assert (stage.device_count, stage.memory_limit_bytes) == (2, 23.25 * GIB)


def test_cpu_plan_says_why_there_is_no_gpu():
    assert "driver is not loaded" in note(plan(demand(), worker(notes=("the driver is not loaded",))), "device CPU")
    assert "no kernels" in note(plan(demand(), worker(gpu(PASCAL, unusable="no kernels"))), "device CPU")


@pytest.mark.parametrize(
    ("changes", "workers", "reason"),
    [
        ({"cpus": 64}, 12, "any faster"),
        ({"cpus": 4}, 3, "of the 4"),
        ({"cpus": 1}, 0, "of the 1"),
        ({"shared_memory_bytes": 64 * MIB}, 0, "/dev/shm has only 64 MiB"),
        ({"shared_memory_bytes": 512 * MIB}, 4, "/dev/shm has only 512 MiB"),
        ({"system": System.WINDOWS, "shared_memory_bytes": None}, 0, "Windows"),
        ({"system": System.MACOS, "shared_memory_bytes": None}, 0, "macOS"),
    ],
)
def test_loader_workers_follow_system_quota_and_shared_memory(changes, workers, reason):
    planned = plan(demand(), worker(gpu(T4), host=replace(HOST, **changes)))
    assert planned.loader_workers == workers
    assert reason in note(planned, "loader_workers")


@pytest.mark.parametrize("wanted", [demand(loader_workers=4), demand(count=2)])
def test_dockers_default_shared_memory_refuses_what_would_die_of_a_bus_error(wanted):
    with pytest.raises(DoesNotFit, match=r"has 64 MiB.*--shm-size"):
        plan(wanted, worker(gpu(T4), gpu(T4, 1), host=replace(HOST, shared_memory_bytes=64 * MIB)))


def test_windows_runs_on_one_device():
    with pytest.raises(DoesNotFit, match="need Linux"):
        plan(demand(count=2), worker(gpu(T4), gpu(T4, 1), host=replace(HOST, system=System.WINDOWS)))


def test_workers_variables_are_defaults_that_a_job_overrides():
    serving = worker(gpu(A100), F5_NUM_WORKERS=" 5", VOXTUNE_F5_PRECISION="FP16")
    planned = plan(demand(), serving)
    assert (planned.loader_workers, planned.precision) == (5, pb.PRECISION_FP16)
    planned = plan(demand(loader_workers=0, precision=pb.PRECISION_BF16), serving)
    assert (planned.loader_workers, planned.precision) == (0, pb.PRECISION_BF16)


def test_services_default_precision_gives_way_on_a_card_without_it():
    planned = plan(demand("small"), worker(gpu(PASCAL), VOXTUNE_F5_PRECISION="fp16"))
    assert planned.precision == pb.PRECISION_FP32
    assert "VOXTUNE_F5_PRECISION asks for fp16" in note(planned, "precision")


@pytest.mark.parametrize("variables", [{"F5_NUM_WORKERS": "-1"}, {"VOXTUNE_F5_PRECISION": "half"}])
def test_bad_variable_is_named(variables):
    with pytest.raises(InvalidInput, match=next(iter(variables))):
        plan(demand(), worker(**variables))


def test_described_t4_is_planned_from_what_a_real_one_reports():
    planned = described("Tesla T4", 16, "7.5")
    assert planned.stages == plan(demand(), worker(gpu(T4))).stages
    assert "build" not in note(planned, "device")


def test_described_card_without_kernels_is_planned_with_a_note_on_the_build():
    planned = described("Tesla P40", 24, "6.1")
    assert planned.precision == pb.PRECISION_FP32
    assert "CUDA 12.6 build" in note(planned, "device")


@pytest.mark.parametrize(
    ("vram", "capability", "message"),
    [(0, "7.5", "--vram 16"), (16384, "7.5", "use 16"), (16, "", "--capability 7.5"), (16, "75", "not '75'")],
)
def test_incomplete_description_says_what_to_give(vram, capability, message):
    with pytest.raises(InvalidInput, match=message):
        described("Tesla T4", vram, capability)


def test_described_card_that_is_too_small_is_refused_rather_than_waited_for():
    with pytest.raises(DoesNotFit, match=r"3\.8 GiB free"):
        described("RTX 3050", 4, "8.6")


def test_plan_needs_neither_a_worker_nor_data():
    planned = plan(demand(data=None))
    assert "typical 30 minutes" in planned.notes[0]
    assert "no f5 worker is up" in note(planned, "device")


def test_held_out_clips_count_only_with_an_evaluation_set_and_weights_multiply():
    wanted = demand()
    assert settings_of(plan(wanted, worker())).batch_size == 380 // 12
    wanted.evaluation.append(DATA)
    wanted.training.append(DATA)
    wanted.weights[:] = [1, 2]
    assert settings_of(plan(wanted, worker())).batch_size == 1200 // 12


def untranscribed(count):
    return type(DATA)(clip_count=400, seconds=2400, longest_seconds=10, transcribed_count=400 - count)


def test_missing_transcripts_add_a_stage_on_the_recognisers_own_device():
    wanted = demand(trainer="sovits", data=untranscribed(400), device=gpu(A100).id, optimizer=pb.OPTIMIZER_SCALED_ADAM)
    first, *rest = plan(wanted, worker(gpu(A100), service="sovits"), worker(gpu(T4, 1), service="funasr")).stages
    assert (first.kind, first.service, first.device_name) == (pb.STAGE_KIND_TRANSCRIBE, "funasr", T4)
    assert first.settings.common.transcriber == "whisper-small"
    optimizers = [(stage.name, stage.settings.common.optimizer) for stage in rest]
    assert optimizers == [("tokens", pb.OPTIMIZER_SCALED_ADAM), ("sound", ADAMW)]


def test_recogniser_is_not_taught_its_own_guesses_unless_asked():
    serving = worker(service="funasr")
    with pytest.raises(InvalidInput, match=r"metadata\.csv.*--set transcriber="):
        plan(demand(trainer="funasr", data=untranscribed(400)), serving)
    assert "left out: 3 " in plan(demand(trainer="funasr", data=untranscribed(3)), serving).notes[0]
    assert len(plan(demand(trainer="funasr", data=untranscribed(400), transcriber="small"), serving).stages) == 2


def test_scoring_needs_only_the_weights_and_a_row():
    wanted = demand("large", data=None)
    wanted.score_only = True
    wanted.evaluation.append(DATA)
    (stage,) = plan(wanted, worker(gpu(T4))).stages
    assert (stage.kind, stage.estimated_peak_bytes) == (pb.STAGE_KIND_SCORE, pytest.approx(1.25 * 7 * GIB))


def test_a_trainer_may_add_and_drop_sentences_anywhere_in_the_notes():
    def annotate(planned, device):
        planned.notes[:] = ["batch: my remark.", *planned.notes[1:]]

    trainers = Registry(lambda: ["f5"], lambda name: replace(TRAINERS.named(name), annotate=annotate))
    plain, annotated = (plan_for_fleet(demand(), [worker(gpu(T4))], each) for each in (TRAINERS, trainers))
    assert annotated.typed_notes == [pb.PlanNote(reason="batch: my remark."), *plain.typed_notes[1:]]


def test_a_trainer_that_cannot_be_loaded_fails_only_its_own_jobs():
    trainers = Registry(lambda: ["broken", *TRAINERS.names()], TRAINERS.named)
    wanted = demand(data=untranscribed(3))
    assert plan_for_fleet(wanted, [], trainers) == plan(wanted)
