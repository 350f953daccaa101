"""The report in a real browser, and the model card through a real Markdown parser."""

import re

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from tests.datasets.rig import wav
from tests.tools import tool
from voxtune.internal.v1.samples_pb2 import Preview
from voxtune_funasr.scores.alignment import aligned
from voxtune_orchestrator.report import rendering

MARKUP = '<img src=x onerror="document.title=1"> {{ 7*7 }} `a` *b* [c](d) | &amp; </style>'
LONG_NAME = "<b>" + "W" * 120


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"))


@pytest.fixture(scope="module")
def awkward(rig):
    files = {f"{LONG_NAME}{number}.wav": wav(f"awkward {number}") for number in range(4)}
    files |= {f"{LONG_NAME}{number}.txt": MARKUP for number in range(4)}
    data = rig.dataset(files | {"<i>broken.wav": b"not sound"}, keep_markup=True)
    data.name = MARKUP
    return data


@pytest.fixture(scope="module")
def voice(rig, awkward):
    return rig.train("toy", awkward, base="both", evaluation=[awkward], steps=8, evaluate_every_steps=2)


def opened(browser, html, tmp_path, width):
    """From a file, as a user opens it. `complaints` holds whatever it asks of the network, and whatever it logs."""
    (path := tmp_path / "report.html").write_text(html, encoding="utf-8")
    page, complaints = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: request.url.startswith(("data:", "file:")) or complaints.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert complaints == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.slow
def test_a_voices_page_plays_on_a_phone_and_shows_markup_as_text(browser, voice, tmp_path):
    page = opened(browser, voice.page(), tmp_path, 360)

    labels = page.locator("#samples-gan .label").all_inner_texts()
    assert labels == ["Recording", "Base", "Tuned, step 8", "Step 2", "Step 4", "Step 6"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [360] * 12
    page.locator("h1").click()
    play = "async audio => { await audio.play(); return audio.duration }"
    assert page.locator("audio").first.evaluate(play) == pytest.approx(voice_seconds(voice), abs=0.1)
    assert page.locator("#samples-gan header p").first.inner_text() == MARKUP
    assert "<i>broken.wav" in page.locator("#data").inner_text()
    assert page.locator(".chart text.mark").first.text_content() == "exported"


def voice_seconds(job):
    return job.record.evaluation[0].dataset.summary.longest_seconds


@pytest.mark.slow
def test_a_recognisers_page_marks_its_errors(browser, rig, awkward, tmp_path):
    job = rig.train("funasr", awkward, evaluation=[awkward], steps=1, batch_size=2)
    page = opened(browser, job.page(), tmp_path, 1280)
    assert page.locator(".comparison").count() == page.locator("audio").count() == 4
    assert "onerror" in page.locator(".take.chosen").first.locator("del").first.locator("..").inner_text()
    assert page.locator(".take.chosen del").count() >= 4


@pytest.mark.parametrize(
    ("said", "heard", "language", "stretches"),
    [
        ("Take 2 pills, now.", "take two bills now", "en", [("take 2",) * 2, ("pills", "bills"), ("now", "now")]),
        ("你好世界", "你世界啊", "zh", [("你", "你"), ("好", ""), ("世界", "世界"), ("", "啊")]),
        ("...", "so", "en", [("", "so")]),
    ],
)
def test_errors_are_marked_as_they_are_counted(said, heard, language, stretches):
    assert [(each.said, each.heard) for each in aligned(said, heard, language).reading] == stretches


def test_there_is_a_page_at_every_moment_of_a_run(rig, data):
    job = rig.job("toy", data, base="both", steps=2, evaluate_every_steps=1, learning_rate=50)
    pages = [job.page()]
    job.run(cancel_when=lambda update: pages.append(job.page()))

    assert "<svg" not in pages[0]
    assert any("best so far" in page and "still running" in page and "<audio" in page for page in pages)
    assert "The gan stage did not beat the base" in pages[-1]


def test_users_text_stays_text_in_the_page_and_the_card(voice):
    folder = voice.download()
    assert not re.search("<img src=x|<b>W|<i>broken|49 `", (folder / "report.html").read_text(encoding="utf-8"))

    _, metadata, card = (folder / "README.md").read_text(encoding="utf-8").split("---\n", 2)
    assert "<" not in metadata
    inline = [child for token in MarkdownIt("js-default", {"html": True}).parse(card) for child in token.children or ()]
    assert MARKUP in [each.content for each in inline if each.type == "code_inline"]
    assert {each.type for each in inline} == {"text", "code_inline"}
    fingerprint = voice.record.training[0].dataset.manifest.file.sha256
    for fact in (fingerprint, "| MIT |", "| learning_rate | 0.01 |", "torch 2.", "\n    ls *.toy\n"):
        assert fact in card


def test_sounds_stop_once_the_page_is_full():
    media, preview = rendering.Media(), Preview(mp3=bytes(2**20))
    assert [bool(media.urls(preview)) for _ in range(7)] == [True] * 5 + [False] * 2


def test_a_lost_sample_does_not_lose_the_page(rig, data):
    job = rig.train("toy", data, base="regressor", steps=2)
    for path in rig.store.local_path(f"projects/default/jobs/{job.id}/artifacts").rglob("step-2"):
        if path.is_file():
            path.unlink()
    assert job.page().count("<audio") == 2
