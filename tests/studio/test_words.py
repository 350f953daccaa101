"""Each language has every phrase of the Studio, with the same blanks."""

import ast
import re
from pathlib import Path

import pytest
from jinja2 import Environment, nodes

from voxtune.fields import enum_word
from voxtune.v1 import cleaning_pb2, clips_pb2, datasets_pb2, hardware_pb2, jobs_pb2, storage_pb2
from voxtune_common.pages import charts
from voxtune_gateway import studio
from voxtune_gateway.studio.language import IN_SCRIPT, LANGUAGES, words_in

FOLDER = Path(studio.__file__).parent
ENUMS = [
    (cleaning_pb2.StepSummary, "step"),
    (cleaning_pb2.StepSummary, "outcome"),
    (clips_pb2.ClipFlag, "kind"),
    (clips_pb2.Problem, "kind"),
    (datasets_pb2.Dataset, "state"),
    (hardware_pb2.Check, "verdict"),
    (jobs_pb2.Job, "state"),
    (storage_pb2.StorageItem, "kind"),
]


def phrases():
    for path in FOLDER.glob("templates/*.html"):
        for call in Environment().parse(path.read_text(encoding="utf-8")).find_all(nodes.Call):
            if getattr(call.node, "name", "") == "_" or getattr(call.node, "attr", "") == "count":
                yield from (each.value for each in call.args[-1:] if isinstance(each, nodes.Const))
    for path in (*FOLDER.rglob("*.py"), Path(charts.__file__)):
        calls = (node for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if isinstance(node, ast.Call))
        yield from (call.args[0].value for call in calls if getattr(call.func, "id", "") == "_")
    for path in FOLDER.glob("static/*.js"):
        yield from IN_SCRIPT.findall(path.read_text(encoding="utf-8"))
    for field in (message.DESCRIPTOR.fields_by_name[name] for message, name in ENUMS):
        yield from (enum_word(field, value.number).replace("_", " ") for value in field.enum_type.values[1:])


@pytest.mark.parametrize("language", [each for each in LANGUAGES if each != "en"])
def test_a_language_has_every_phrase(language):
    table = words_in(language).table
    assert sorted(set(phrases()) - table.keys()) == []
    for english, translated in table.items():
        assert sorted(re.findall(r"{\w*}", english)) == sorted(re.findall(r"{\w*}", translated)), english
