"""Which checks there are, in which order, and how long each may take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from voxtune.errors import InvalidInput
from voxtune.fields import check_trainer
from voxtune.internal.v1.selfcheck_pb2 import CheckOrder
from voxtune_common.trainer import SMOKE, Trainer
from voxtune_hardware.selfcheck.cases import known_trainers, lacking_packages, stages_of

# With the time that it takes to end a check that hangs, this stays under ten minutes.
USUAL_SECONDS = 570
SMALL_SECONDS, STEPS_SECONDS, JOB_SECONDS = 90, 180, 180


@dataclass(frozen=True)
class Check:
    name: str
    kind: str
    """Its module in `checks`."""
    seconds: float = SMALL_SECONDS
    trainer: str = ""
    base: str = ""
    stage: str = ""
    cards: int = 1
    processes: int = 1
    obstacle: str = ""
    """Why it cannot run here."""

    @property
    def order(self) -> CheckOrder:
        return CheckOrder(name=self.name, kind=self.kind, trainer=self.trainer, base=self.base, stage=self.stage)


def list_checks(only_trainer: str = "", base: str = "") -> list[Check]:
    """What tells most for its time comes first, since the end may not be reached."""
    registry = known_trainers()
    if only_trainer:
        check_trainer(only_trainer)
    elif base and base != SMOKE:
        raise InvalidInput(f"--base {base} needs --trainer, to say whose base it is.")
    trainers = [registry.named(only_trainer)] if only_trainer else registry.all
    jobs = [_job(trainer) for trainer in trainers if any(each.name == SMOKE for each in trainer.bases)]
    shared = [job.trainer for job in jobs if not job.obstacle][:1]
    return [
        Check("kernels", "kernels"),
        Check("out-of-memory", "out_of_memory"),
        Check("spoiled-capture", "spoiled_capture"),
        Check("resume", "resume"),
        *(check for trainer in trainers for check in _steps(trainer, base)),
        *jobs,
        Check("ranks", "ranks", cards=2, processes=2),
        *(Check(f"ranks/job/{name}", "job", JOB_SECONDS, name, SMOKE, cards=2) for name in shared),
        *(
            check
            for trainer in trainers
            for other in (() if base else trainer.checked_bases)
            for check in _steps(trainer, other)
        ),
    ]


def choose_checks(checks: Sequence[Check], only: Sequence[str]) -> list[Check]:
    """Each of `only` is a check's name, or the start of one up to a slash."""

    def answers(check: Check, name: str) -> bool:
        return f"{check.name}/".lower().startswith(f"{name.rstrip('/')}/".lower())

    for name in only:
        if not any(answers(check, name) for check in checks):
            known = ", ".join(check.name for check in checks)
            raise InvalidInput(f"No check is named {name!r}. Use one of these, or its start up to a slash: {known}.")
    return [check for check in checks if not only or any(answers(check, name) for name in only)]


def _steps(trainer: Trainer, wanted: str) -> Iterator[Check]:
    base = trainer.base(wanted).name
    stages = stages_of(trainer.name, base)
    for stage in stages:
        name = "/".join(["steps", trainer.name, base, *([stage] if len(stages) > 1 else [])])
        yield Check(name, "steps", STEPS_SECONDS, trainer.name, base, stage, obstacle=_why_absent(trainer))


def _job(trainer: Trainer) -> Check:
    return Check(f"job/{trainer.name}", "job", JOB_SECONDS, trainer.name, SMOKE, obstacle=_why_absent(trainer))


def _why_absent(trainer: Trainer) -> str:
    lacking = lacking_packages(trainer.name)
    return f"This trainer is not installed here: it lacks {', '.join(lacking[:3])}." if lacking else ""
