"""Reviewing clips from the keyboard, and what becomes of the edits."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.datasets.rig import wav

pytestmark = pytest.mark.slow

TEXTS = ["One two, three four.", "Five six.", "Seven <b>eight</b>.", "九十。"]


@pytest.fixture(scope="module")
def talk(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("talk")
    (folder / "talk.wav").write_bytes(wav("a talk", seconds=14))
    rows = [f'talk.wav,{3 * n},{3 * n + 2.5},"{text}"' for n, text in enumerate(TEXTS)]
    (folder / "metadata.csv").write_text("\n".join(["file,start,end,text", *rows]))
    return stack.client.add_dataset(folder, name="A talk", options={"keep_markup": True}).id


def shown(page):
    return page.locator(".clip:not(.dropped) textarea").evaluate_all("all => all.map(each => each.value)")


def press(page, *keys, edits):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("[data-tally]")).to_have_text(f"Unsaved edits: {edits}" if edits else "No unsaved edits")


def test_every_edit_is_made_by_keys_survives_and_is_saved_as_it_was_shown(visitor, page, stack, talk):
    page.goto(f"/recordings/{talk}/review")
    press(page, "Space", edits=0)
    expect(page.locator(".clip.playing")).to_have_count(1)
    press(page, "Space", "ArrowRight", "s", edits=1)
    assert shown(page)[:2] == ["One two,", "three four."]
    press(page, "ArrowDown", "m", edits=2)
    press(page, "Enter", *"!?", "Escape", edits=3)
    press(page, "ArrowDown", "d", edits=4)
    press(page, "ArrowDown", "d", edits=5)
    press(page, "u", edits=4)
    expected = ["One two,", "three four. Five six.!?", "九十。"]
    assert shown(page) == expected
    visitor.inspect("review")

    page.reload()
    visitor.follow("Train")
    visitor.sees("edits to these recordings that are not saved")
    page.go_back()
    other = visitor.context.new_page()
    other.goto(page.url)
    for each in (page, other):
        press(each, edits=4)
        assert shown(each) == expected
    other.locator(".clip textarea").last.fill(expected.pop() + "十一。")
    press(page, edits=5)
    edits = visitor.downloads("edits.json")
    page.keyboard.press("Control+s")
    page.wait_for_url(lambda url: talk not in url)
    press(other, edits=0)
    expect(other.get_by_role("link", name="Go to the newer version")).to_have_attribute(
        "href", re.compile(visitor.id())
    )

    clips = list(stack.client.list_clips(visitor.id()))
    assert [clip.text for clip in clips] == [*expected, "九十。十一。"]
    assert [(clip.start_seconds, clip.seconds) for clip in clips] == pytest.approx(
        [pytest.approx(span, abs=0.01) for span in ((0, 1.35), (1.35, 4.15), (9, 2.5))]
    )
    assert [clip.text for clip in stack.client.list_clips(talk)] == TEXTS
    by_command = stack.json("datasets", "edit", talk, "--edits", edits)["id"]
    assert list(stack.client.list_clips(by_command)) == clips
    page.locator(".clip").first.press("b")
    expect(page.locator(".clip.playing")).to_have_count(1)


def test_a_search_and_a_filter_keep_the_edits_of_clips_that_they_hide(visitor, page, talk):
    page.goto(f"/recordings/{talk}/review")
    press(page, "d", "/", *"SEVEN", edits=1)
    page.keyboard.press("Enter")
    expect(page.locator(".clip")).to_have_count(1)
    press(page, "m", edits=2)
    assert shown(page) == ["Seven <b>eight</b>.九十。"]
    page.keyboard.press("m")
    visitor.sees("No clip follows")
    page.get_by_label("Which clips").select_option("without_text")
    visitor.sees("Nothing matches")
    visitor.press("Discard")
    visitor.press("Discard")
    press(page, edits=0)


def test_an_edit_that_the_server_refuses_can_be_left_out_and_the_others_stay(visitor, page, stack, talk):
    page.goto(f"/recordings/{talk}/review")
    press(page, "ArrowRight", "s", edits=1)
    press(page, "ArrowDown", "d", "ArrowDown", "d", edits=3)
    changes = json.loads(page.evaluate("key => localStorage[key]", key := f"edits {talk}"))
    changes[0]["edits"][0]["split"]["atSeconds"] = 99
    page.evaluate("([key, value]) => localStorage[key] = value", [key, json.dumps(changes)])
    visitor.press("Save")
    visitor.press("Leave that edit out")
    visitor.forgive("status of 400")
    press(page, "Control+s", edits=1)
    page.wait_for_url(lambda url: talk not in url)
    assert [clip.text for clip in stack.client.list_clips(visitor.id(), dropped=True)] == ["Five six."]
