"""Rules of the layout that import-linter cannot state."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

from voxtune.fields import TRAINERS
from voxtune.v1.settings_pb2 import StageKind
from voxtune_common.stage_kinds import KINDS

ROOT = Path(__file__).parents[1]
SHARED_CODE = ("client", "common", "services/orchestrator", "services/hardware", "services/datasets", "tools")


def modules(*folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py") if "_pb2" not in path.name]
    assert paths
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text(encoding="utf-8")) for path in paths}


def words_of_code(module):
    """Names and strings, but no comments or docstrings."""
    docstrings = {node.value for node in ast.walk(module) if isinstance(node, ast.Expr)}
    nodes = (node for node in ast.walk(module) if node not in docstrings)
    return {value for node in nodes for _, value in ast.iter_fields(node) if isinstance(value, str)}


def imports_of(module):
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_code_outside_a_trainers_folder_names_it():
    name = re.compile(rf"(?<![a-z0-9-])({'|'.join(TRAINERS)})", re.IGNORECASE)
    found = {path: set(filter(name.search, words_of_code(module))) for path, module in modules(*SHARED_CODE).items()}
    assert {path: words for path, words in found.items() if words} == {}


def test_every_kind_of_stage_is_declared_and_only_there():
    assert set(KINDS) == set(StageKind.values()) - {0}
    naming = [
        path
        for path, module in modules("client", "common", "services").items()
        if any("STAGE_KIND_" in word for word in words_of_code(module))
    ]
    assert naming == ["common/voxtune_common/stage_kinds.py"]


@pytest.mark.parametrize(
    ("folders", "forbidden"),
    [
        (["tests"], {"benchmarks"}),
        (["benchmarks"], {"tests"}),
        (["harness"], {"tests", "benchmarks"}),
        (["client", "common", "services"], {"tests", "benchmarks", "harness"}),
    ],
    ids=["tests", "benchmarks", "harness", "product"],
)
def test_tests_and_benchmarks_share_only_the_harness(folders, forbidden):
    imports = [(path, name) for path, module in modules(*folders).items() for name in imports_of(module)]
    assert [(path, name) for path, name in imports if name.partition(".")[0] in forbidden] == []


@pytest.mark.parametrize("trainer", TRAINERS)
def test_pyproject_ships_and_checks_every_trainer(trainer):
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, tools, package = config["project"], config["tool"], f"voxtune_{trainer}"
    assert all(trainer in group for group in (project["optional-dependencies"], *project["entry-points"].values()))
    assert f"services/{trainer}/{package}" in tools["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert f"services/{trainer}" in tools["mypy"]["mypy_path"]
    # A contract that names one trainer alone is about that trainer.
    contracts = [each for each in tools["importlinter"]["contracts"] if sum(name in str(each) for name in TRAINERS) > 1]
    assert len(contracts) == 3
    assert [each["name"] for each in contracts if package not in str(each)] == []
