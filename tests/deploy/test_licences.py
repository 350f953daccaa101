"""What the images leave out, and the check of what they hold."""

import ast
import subprocess
import sys
from importlib.metadata import Distribution, packages_distributions

import pytest
from packaging.utils import canonicalize_name

from tools.image_packages import CHECKOUT, image_packages, left_out_packages
from tools.licences import faults, stated_terms

TABLE = "# Licences\n\n| Packages | Terms |\n|---|---|\n| `sam*` | `LGPL-3.0-only`, with `libx264` |\n"


def package(folder, metadata, files=None):
    files = {"sample-1.dist-info/METADATA": f"Metadata-Version: 2.4\nName: sample\n{metadata}\n", **(files or {})}
    for name, text in {**files, "sample-1.dist-info/RECORD": "".join(f"{name},,\n" for name in files)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return {"sample": Distribution.at(folder / "sample-1.dist-info")}


@pytest.mark.parametrize(
    ("metadata", "files", "fault"),
    [
        ("License-Expression: MIT OR Apache-2.0", None, None),
        ("License-Expression: LGPL-3.0-only", {"sample.libs/libx264-1.so": ""}, None),
        ("License-Expression: AGPL-3.0-only", None, "`AGPL-3.0-only`"),
        ("License-Expression: MIT AND GPL-2.0-only", None, "`MIT AND GPL-2.0-only`"),
        ("License: MIT, for research only", None, "`MIT, for research only`"),
        ("Classifier: License :: OSI Approved :: GNU General Public License (GPL)", None, "`GPL`"),
        ("Summary: No licence", None, "`none`"),
        ("License: MIT", {"sample.libs/libx265-1.so": ""}, "`libx265`"),
        ("License-Expression: CC-BY-NC-4.0", None, "non-commercial"),
        ("License: MIT", {"sample-1.dist-info/LICENSE": "Licence agreement for evaluation"}, "only for evaluation"),
    ],
)
def test_a_licence_is_permissive_or_stated_or_a_fault(tmp_path, metadata, files, fault):
    found = list(faults(package(tmp_path, metadata, files), stated_terms(TABLE)))

    assert [fault in each for each in found] == ([True] if fault else [])


@pytest.mark.skipif(sys.platform != "linux", reason="The images are for Linux")
def test_a_stated_package_that_is_gone_is_a_fault():
    assert list(faults({}, stated_terms(TABLE))) == ["docs/licences.md lists sam*, which no image holds. Remove it."]


def test_the_check_fails_on_the_packages_that_are_left_out_for_their_licences():
    everything, held = image_packages(()), image_packages(left_out_packages())
    extra = {name: each for name, each in everything.items() if name not in held}

    found = faults(extra, {})

    assert {"kaldiio", "encodec", "unidecode", "distance"} <= {each.split()[0] for each in found}
    assert left_out_packages() <= set(everything)


def outside_imports():
    """Every statement that imports another project's code, those within functions too."""
    for path in [path for folder in ("client", "common", "services") for path in (CHECKOUT / folder).rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield (getattr(node, "module", None) or node.names[0].name).partition(".")[0], ast.unparse(node)


@pytest.mark.slow
def test_all_that_voxtune_imports_loads_with_only_the_images_packages():
    held, owners = {"voxtune", *image_packages(left_out_packages())}, packages_distributions()
    absent = [module for module, names in owners.items() if held.isdisjoint(map(canonicalize_name, names))]
    statements = sorted({statement for module, statement in outside_imports() if module in owners})
    assert {"kaldiio", "encodec"} <= set(absent)
    assert "from f5_tts.model import CFM" in statements
    script = "\n".join(["import sys", f"sys.modules.update(dict.fromkeys({absent}))", *statements])

    done = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
