"""From recordings to a result, with nothing but the browser."""

import io
import re
import zipfile
from pathlib import Path

import jiwer
import pysubs2
import pytest
from playwright.sync_api import expect

from voxtune_common.audio import decode

pytestmark = pytest.mark.slow

PHARMACY = Path(__file__).parents[2] / "examples/pharmacy"


def from_the_example(visitor, goal):
    visitor.page.locator(f".goal.{goal}").get_by_role("button", name="Use the example").click()
    visitor.sees("Review the clips")


def test_recordings_become_a_whisper_that_writes_a_better_transcript(visitor, page):
    visitor.inspect("start")
    page.locator(".goal.transcribe").get_by_role("link", name="Add recordings").click()
    visitor.inspect("add")
    page.get_by_label("Choose a folder").set_input_files(PHARMACY / "train")
    visitor.sees("Review the clips")
    visitor.inspect("dataset")
    visitor.follow("Review the clips")
    expect(page.locator(".clip")).to_have_count(30)
    visitor.follow("Train")
    page.get_by_label("Start from").select_option("funasr/whisper-tiny")
    visitor.sees("--base whisper-tiny")
    visitor.sees("Apache-2.0")
    visitor.inspect("train")
    # They are for long recordings, take most of the time, and are tested with `make demo`.
    page.locator("#settings > summary").click()
    for name in ("joined_windows", "joined_score_seconds"):
        page.get_by_label(name, exact=True).fill("0")
    visitor.press("Start training")
    expect(page.get_by_role("link", name="Try it")).to_be_visible(timeout=800_000)
    visitor.sees("Better than the base")
    visitor.inspect("job")

    visitor.follow("Try it")
    page.get_by_label("Also run its base").check()
    texts = dict(row.split("|") for row in (PHARMACY / "test/metadata.csv").read_text().splitlines()[:6])
    page.get_by_label("Choose files").set_input_files([PHARMACY / "test" / name for name in texts])
    expect(page.locator("[data-save=srt]:visible")).to_have_count(2 * len(texts))
    page.reload()
    expect(page.locator(".transcript:visible")).to_have_count(2 * len(texts))
    said, *heard = (
        [re.sub(r"[^\w ]", "", text.lower()) for text in each]
        for each in (
            [texts[name] for name in page.locator(".result h2").all_inner_texts()],
            *(page.locator(f".side:nth-child({side}) .transcript").all_inner_texts() for side in (1, 2)),
        )
    )
    assert jiwer.wer(said, heard[0]) < 0.7 * jiwer.wer(said, heard[1])
    cues = pysubs2.SSAFile.from_string(visitor.downloads("Download as SRT").read_text())
    assert " ".join(cue.plaintext for cue in cues).split() == page.locator(".transcript").first.inner_text().split()
    visitor.inspect("try-transcribe")


@pytest.mark.parametrize("trainer", ["f5", "sovits"])
def test_the_example_becomes_a_voice_that_speaks_beside_its_base(visitor, page, trainer):
    from_the_example(visitor, "synthesize")
    visitor.trains_on_smoke(trainer, **({"sample_steps": 2} if trainer == "f5" else {}))
    visitor.inspect(f"job-{trainer}")
    visitor.follow("Try it")
    page.get_by_label("Also run its base").check()
    page.locator("#settings > summary").click()
    page.get_by_label("steps", exact=True).fill("2")
    page.get_by_label("What should it say?").fill("Hello there.")
    visitor.press("Say it")
    expect(page.locator("[data-save=mp3]:visible, .side .failure:visible")).to_have_count(2)
    assert page.locator(".failure:visible").all_inner_texts() == []
    seconds = page.locator("audio").first.evaluate("async audio => { await audio.play(); return audio.duration }")
    assert decode(visitor.downloads("Download as MP3")).seconds == pytest.approx(seconds, abs=0.03)
    assert "Hello there." in visitor.downloads("Download as VTT").read_text()
    page.locator("#settings > summary").click()
    visitor.inspect(f"try-{trainer}")

    visitor.follow("Download and share")
    visitor.press("Add a style")
    page.locator("#style").get_by_label("Name").fill("calm")
    page.get_by_label("A recording of 3 to 10 seconds").set_input_files(PHARMACY / "test/03-ljspeech.opus")
    page.get_by_label("What is said in it").fill("These are the words of the recording.")
    visitor.press("Save")
    expect(page.locator(".choice audio")).to_be_visible()
    visitor.inspect(f"model-{trainer}")
    visitor.follow("Try it")
    page.get_by_label("Style").select_option("calm")
    page.locator("#settings > summary").click()
    page.get_by_label("steps", exact=True).fill("2")
    visitor.press("Say it")
    expect(page.locator("[data-save=mp3]:visible")).to_have_count(3)


def test_the_example_becomes_a_voice_changer_that_is_shared_and_blended(visitor, page, tmp_path):
    from_the_example(visitor, "convert")
    visitor.trains_on_smoke("rvc")
    visitor.follow("Try it")
    page.get_by_label("Move the pitch").check()
    page.get_by_label("Choose files").set_input_files(recording := PHARMACY / "test/01-john.opus")
    visitor.sees("semitone")
    expect(page.locator("[data-save=flac]:visible")).to_have_count(1)
    assert decode(visitor.downloads("Download as FLAC")).seconds == pytest.approx(decode(recording).seconds, abs=0.03)
    visitor.inspect("try-convert")

    visitor.follow("Download and share")
    (shared := tmp_path / "Shared voice.zip").write_bytes(visitor.downloads("Download as a zip").read_bytes())
    assert "voice.pth" in zipfile.ZipFile(io.BytesIO(shared.read_bytes())).namelist()
    page.goto("/models")
    visitor.inspect("models")
    page.get_by_label("Choose files").set_input_files(shared)
    expect(page.get_by_role("heading", name="Shared voice")).to_be_visible()
    visitor.inspect("model-rvc")
    visitor.press("Blend")
    expect(page.get_by_role("heading", name="Shared voice + Example voice")).to_be_visible()
