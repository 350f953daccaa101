"""The pages beside the main path, on the toy trainer."""

import hashlib
import random
import re
import shlex

import pytest
from playwright.sync_api import expect

from harness.mixtures import conversation, counting, lj, noisy, written
from tests.datasets.rig import wav
from tests.real_stack import wait_until
from tests.studio.visitor import Visitor
from tests.system.toy_jobs import toy_job
from tests.system.toy_voices import reader_folder

pytestmark = pytest.mark.slow

RATE = 16_000
MARKUP = "<img src=x onerror=alert(1)>{{7*7}}</script>\"'"


@pytest.fixture(scope="module")
def noises(stack, babble_folder):
    return stack.client.dataset_for(babble_folder).id


def test_every_page_has_an_empty_state_in_chinese_too(browser, stack):
    with Visitor(browser, stack.record.http_address, "", locale="zh-CN") as visitor:
        page = visitor.page
        page.goto("/jobs?state=failed")
        page.locator("[name=key]").fill("wrong")
        page.keyboard.press("Enter")
        visitor.sees("密钥")
        expect(page.locator("main .failure")).to_be_visible()
        visitor.inspect("zh-sign-in")
        page.locator("[name=key]").fill("read-key")
        page.keyboard.press("Enter")
        page.wait_for_url("/jobs?state=failed")
        for path in ("/recordings", "/jobs", "/models", "/try", "/jobs/job-none"):
            page.goto(path)
            expect(page.locator(".empty :is(h1, h2)")).to_have_text(re.compile("^[\u4e00-\u9fff]+$"))
        visitor.forgive("status of 404")
        visitor.inspect("zh-failed")
        page.goto("/")
        visitor.inspect("zh-start")
        page.locator(".top > button").click()
        page.locator("[data-cookie=voxtune-language]").select_option("en")
        visitor.sees("What do you want to make?")
        page.locator(".goal").first.get_by_role("button").click()
        visitor.sees("has the scope read")
        page.locator(".top > button").click()
        visitor.press("Sign out")
        page.wait_for_url("/sign-in")
        assert page.goto("/models").url.endswith("/sign-in?next=%2Fmodels")


def test_settings_are_checked_in_place_and_the_command_makes_the_same_job(visitor, page, stack, noises):
    page.goto(f"/recordings/{noises}/train?base=toy/regressor")
    page.locator("#settings > summary").click()
    rate = page.get_by_label("learning_rate", exact=True)
    rate.fill("1000")
    expect(page.locator(".verdict.error")).to_have_text("learning_rate must be at most 100, not 1,000.")
    expect(page.get_by_role("button", name="Start training")).to_be_disabled()
    expect(rate).to_be_focused()
    visitor.inspect("train-settings")
    rate.fill("2e-2")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("device", exact=True).fill("cpu")
    visitor.sees("--device cpu")
    page.reload()
    by_command = stack.json(*shlex.split(page.locator(".command code").inner_text())[1:], "--detach")
    visitor.press("Start training")
    page.wait_for_url(re.compile("/jobs/"))
    made, typed = (stack.client.get_job(each) for each in (visitor.id(), by_command["id"]))
    assert (made.name, made.spec.settings.common.learning_rate) == (MARKUP, 0.02)
    assert (made.name, made.spec.settings, made.spec.placement) == (
        typed.name,
        typed.spec.settings,
        typed.spec.placement,
    )


def test_a_choice_that_is_made_before_the_scripts_have_come_counts(visitor, page, noises):
    held = []
    page.route("**/regions.js", lambda route: held.append(route))
    with page.expect_request("**/regions.js"):
        page.goto(f"/recordings/{noises}/train?base=toy/regressor", wait_until="commit")
    page.get_by_label("Start from").select_option("toy/gan")
    wait_until(lambda: page.title() and held)
    held[0].continue_()
    visitor.sees("--base gan")


def test_a_job_is_stopped_resumed_heard_blind_trained_longer_compared_and_deleted(visitor, page, stack, noises):
    running = toy_job(stack.client, noises, "slow", steps=10**6)
    page.goto(f"/jobs/{running.id}")
    visitor.sees(re.compile(r"Update \d+ of 1,000,000"))
    visitor.sees(re.compile(r"About .* h left"))
    visitor.inspect("job-running")
    waiting = toy_job(stack.client, noises, "gan", steps=8, evaluate_every_steps=2)
    other = visitor.context.new_page()
    other.goto(f"/jobs/{waiting.id}")
    expect(other.get_by_role("heading", name="Waiting for")).to_be_visible()
    other.close()
    for button, state in (("Stop", "cancelled"), ("Resume", "running"), ("Stop", "cancelled")):
        visitor.press(button)
        visitor.press(button)
        expect(page.locator(".state")).to_have_text(state)

    stack.finished(waiting.id)
    page.goto(f"/jobs/{waiting.id}/checkpoints")
    visitor.inspect("checkpoints")
    visitor.follow("Listen blind")
    page.get_by_label("B", exact=False).first.wait_for()
    assert not re.search(r"Update|chosen|loss|step", page.locator("#checkpoints").inner_text())
    page.get_by_role("radio", name="B", exact=True).check()
    visitor.press("Show which is which")
    step = int(re.search(r"Update (\d+)", page.locator(".choice:has(:checked)").inner_text())[1])
    visitor.press("Make a model of this one")
    page.wait_for_url(re.compile("/models/"))
    assert stack.client.get_model(visitor.id()).steps == {"gan": step}

    visitor.follow("Its job")
    visitor.press("Train longer")
    visitor.press("Start training")
    expect(page.locator("#longer")).to_be_hidden()
    assert stack.finished(waiting.id).step == 16
    page.goto("/jobs")
    for job in (running, waiting):
        page.locator(f"[value={job.id}]").check()
    visitor.inspect("jobs")
    visitor.press("Compare the ticked ones")
    expect(page.get_by_role("row", name="base gan slow")).to_be_visible()
    visitor.inspect("compare")
    page.goto(f"/jobs/{running.id}")
    visitor.press("Delete")
    visitor.press("Go back")
    assert stack.client.get_job(running.id)
    visitor.press("Delete")
    visitor.inspect("delete")
    visitor.press("Delete")
    page.wait_for_url("/jobs")
    assert running.id not in [job.id for job in stack.client.list_jobs()]


def test_each_speaker_that_cleaning_finds_can_be_heard_and_chosen(visitor, page, stack, speech, tmp_path):
    turns = [
        ("host", lj(speech, 1, RATE)),
        ("guest", counting(speech, "george", 5, RATE)),
        ("host", lj(speech, 3, RATE)),
    ]
    written(tmp_path / "Interview.wav", noisy(conversation(turns, RATE).samples, RATE, "pink", 20), RATE)
    page.goto("/recordings/add?goal=convert")
    page.get_by_label("Choose files").set_input_files(tmp_path / "Interview.wav")
    visitor.press("Clean")
    visitor.sees("You can close this page")
    visitor.sees("Whose voice do you want?")
    visitor.inspect("dataset-cleaned")
    for audio in page.locator(".choice audio").all():
        assert audio.evaluate("async audio => { await audio.play(); return audio.duration }") > 1
    kept, guest = (page.locator(f".choice input{each}").first for each in (":checked", ":not(:checked)"))
    names, cleaned = [each.get_attribute("value") for each in (kept, guest)], visitor.id()
    for name in names:
        page.locator(f"[value='{name}']").click()
    visitor.press("Keep these speakers")
    page.wait_for_url(lambda url: cleaned not in url)
    assert {clip.speaker for clip in stack.client.list_clips(visitor.id())} == {names[1]}
    page.goto(f"/recordings/{cleaned}/review")
    visitor.inspect("review-cleaned")


def test_sentences_from_the_microphone_outlast_a_reload_and_become_a_dataset(visitor, page, stack):
    page.goto("/recordings/record?goal=synthesize&language=zh")
    sentences = []
    for count in (1, 2):
        expect(page.locator("[data-place]")).to_have_text(f"Sentence {count} of 40")
        sentences.append(page.locator(".sentence").inner_text())
        visitor.press("Record")
        page.wait_for_function("() => document.querySelector('meter').value > 0.01")
        page.wait_for_timeout(1000 + 300 * count)
        visitor.press("Stop")
        visitor.sees(f"{count} recorded")
        page.reload()
    visitor.inspect("record")
    visitor.press("Use these recordings")
    visitor.sees("Review the clips")
    assert [(clip.text, clip.language) for clip in stack.client.list_clips(visitor.id())] == [
        (s, "zh") for s in sentences
    ]


def test_users_text_stays_text_on_every_page(visitor, page, stack, tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(4):
        (tmp_path / f"data/<img src=x>{number}.wav").write_bytes(wav(f"markup {number}"))
        (tmp_path / f"data/<img src=x>{number}.txt").write_text(MARKUP)
    (tmp_path / "data/<img src=y>.wav").write_bytes(b"not sound")
    client, options = stack.client, {"keep_markup": True, "speaker": MARKUP}
    data = client.add_dataset(tmp_path / "data", name=MARKUP, options=options).id
    job = stack.finished(client.update_job(toy_job(client, data, "gan", steps=2).id, name=MARKUP).id)
    model = client.import_model(reader_folder(tmp_path / "model"), name=MARKUP).id
    paths = [f"/recordings/{data}{each}" for each in ("", "/review", "/train")]
    paths += ["/", "/recordings", "/jobs", f"/jobs/{job.id}", "/models", f"/models/{model}", f"/jobs?search={MARKUP}"]
    for path in paths:
        page.goto(path)
        assert page.locator("img").count() == 0, path
        assert MARKUP in page.locator("main").inner_text() + " ".join(
            page.locator("input").evaluate_all("all => all.map(each => each.value)")
        ), path


def test_the_machine_shows_its_devices_storage_and_findings(browser, stack, noises):
    with Visitor(browser, stack.record.http_address, stack.record.token) as visitor:
        visitor.page.goto("/machine")
        for text in ("CPU", "The largest", "shared memory"):
            visitor.sees(text)
        visitor.inspect("machine")


def test_the_browsers_hash_is_sha256_at_every_edge(page):
    sizes = [0, 1, 55, 56, 63, 64, 65, 119, 120, 2**21 - 1, 2**21, 2**21 + 1, *random.Random(1).sample(range(5000), 20)]
    hashed = page.evaluate(
        """async sizes => {
            const { sha256 } = await import("/studio/static/sha256.js");
            const blob = size => new Blob([Uint8Array.from({ length: size }, (_, at) => at * 7)]);
            return Promise.all(sizes.map(size => sha256(blob(size), () => {})));
        }""",
        sizes,
    )
    assert hashed == [hashlib.sha256(bytes(at * 7 % 256 for at in range(size))).hexdigest() for size in sizes]
