"""The README's commands and links."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile

CHECKOUT = Path(__file__).resolve().parents[2]
BLOCKS = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
COMMANDS = [words for block in BLOCKS for line in block.splitlines() if (words := shlex.split(line, comments=True))]


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]:
        for target, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', page.read_text()):
            linked = page.parent / (target or page.name)
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page.name
                )


@pytest.mark.slow
def test_the_demo_halves_the_errors_on_sentences_that_it_never_trained_on(stack, tmp_path):
    assert COMMANDS[:3] == [["make", "studio"], ["make", "demo"], ["make", "test"]]
    recipe = subprocess.check_output(["make", "--silent", "--dry-run", "demo"], cwd=CHECKOUT, text=True)
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")

    job = json.loads(stack.run(*shlex.split(recipe.splitlines()[-1])[1:], "--json", folder=tmp_path).stdout)
    assert job["best"]["wer"] < job["baseline"]["wer"] / 2


@pytest.mark.slow
def test_the_examples_work_as_written_on_the_smoke_bases(stack, tmp_path):
    shutil.copytree(CHECKOUT / "examples/pharmacy/test", tmp_path / "recordings")
    soundfile.write(tmp_path / "speech.wav", *soundfile.read(tmp_path / "recordings/01-john.opus"))
    for program, *arguments in COMMANDS[3:]:
        assert program == "voxtune"
        stack.run(*arguments, *["--base", "smoke", "--steps", 2] * (arguments[0] == "train"), folder=tmp_path)

    assert {path.parent.name for path in tmp_path.glob("*/report.html")} == {
        words[-1].removeprefix("./") for words in COMMANDS if words[1] == "train"
    }
    assert all(soundfile.info(tmp_path / name).duration > 0.1 for name in ("f5.wav", "sovits.wav", "converted.wav"))
