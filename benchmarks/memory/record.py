"""Calibrates one entry, and writes it to its trainer's memory.json."""

import json
from dataclasses import asdict, replace
from importlib.resources import files
from pathlib import Path

from benchmarks.memory.calibration import calibrate
from benchmarks.memory.cases import Case
from benchmarks.memory.meters import Meter
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP32, Settings
from voxtune_common.hardware.machine import size_text
from voxtune_common.hardware.memory import FIGURES_FILE, Figures
from voxtune_common.training.recipe import Recipe
from voxtune_hardware.planning.fit_stage import plan_stage
from voxtune_hardware.selfcheck.random_recipes import eager, random_recipe

# The curve is fitted up to here, or to the trainer's own limit. Past its last point it tends to fall short.
LONGEST_SECONDS = 40


def figures_of(case: Case, meter: Meter) -> Figures:
    def create(half: bool) -> tuple[Recipe, float]:
        settings, target = Settings(), case.target
        settings.CopyFrom(case.stage.settings)
        settings.common.precision, settings.common.ema_decay = PRECISION_BF16 if half else PRECISION_FP32, 0
        data = DatasetSummary()
        data.CopyFrom(case.stage.data)
        data.longest_seconds = LONGEST_SECONDS
        stage = replace(case.stage, settings=settings, data=data)
        longest = stage.draft(target.device, settings.common.precision).longest_seconds
        return random_recipe(stage, plan_stage(eager(stage), target).plan.settings, meter.device), longest

    return calibrate(create, meter)


def record(case: Case, meter: Meter) -> str:
    path = Path(str(files(case.memory.package) / FIGURES_FILE))
    figures = figures_of(case, meter)
    entries = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    entries[case.memory.key] = asdict(figures)
    lines = [f"  {json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    row = figures.working["half"].at(2, 10) - figures.working["half"].at(1, 10)
    return f"{figures.trainable_parameters / 1e6:.1f} M trainable, {size_text(row)} for a 10 s row in half precision"
