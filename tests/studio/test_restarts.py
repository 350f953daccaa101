"""`voxtune studio` itself, and what a page does when its gateway is killed under it."""

import random
import re
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from harness.programs import VOXTUNE
from tests.datasets.rig import wav
from tests.studio.visitor import Visitor
from tests.system.toy_jobs import toy_job
from tests.system.toy_voices import reader_folder
from voxtune_common.audio import decode

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def command(stack, tmp_path_factory):
    """Its browser only notes the link that it is given."""
    opened = tmp_path_factory.mktemp("browser") / "opened"
    environment = stack.environment | {"BROWSER": f"sh -c 'echo \"$0\" > {opened}' %s"}
    with subprocess.Popen([*VOXTUNE, "studio", "--port", "0"], env=environment, stdout=subprocess.PIPE) as process:
        process.link, process.opened = process.stdout.readline().decode().strip(), opened
        yield process
        process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def visitor(browser, command):
    with Visitor(browser, urlsplit(command.link).netloc, "") as signed_in:
        signed_in.page.goto(command.link)
        signed_in.sees("What do you want to make?")
        assert command.opened.read_text().strip() == command.link
        yield signed_in
        signed_in.forgive("net::ERR_")


def kill_gateway(command):
    (gateway,) = (each for each in psutil.Process(command.pid).children() if "gateway" in each.cmdline())
    gateway.kill()


def test_a_jobs_page_goes_on(visitor, page, command, stack, babble_folder):
    job = toy_job(stack.client, stack.client.dataset_for(babble_folder).id, "slow", steps=10**6)
    page.goto(f"/jobs/{job.id}")
    page.locator("#plan > summary").click()
    visitor.sees(re.compile(r"Update \d+ of"))
    kill_gateway(command)
    stack.client.cancel_job(job.id)
    expect(page.locator(".state")).to_have_text("cancelled")
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#plan")).to_have_attribute("open", "")


def test_an_upload_goes_on_through_a_restart_and_a_reload(visitor, page, command, stack, tmp_path):
    (tmp_path / "large").mkdir()
    (tmp_path / "large/a.wav").write_bytes(wav("resumed"))
    (tmp_path / "large/padding.bin").write_bytes(random.Random(0).randbytes(48 * 2**20))
    line, offsets = visitor.context.new_cdp_session(page), []
    page.on("request", lambda sent: offsets.extend(map(int, re.findall(r"offset=(\d+)", sent.url))))
    page.goto("/recordings/add")
    line.send("Network.enable")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 5 * 2**20}
    line.send("Network.emulateNetworkConditions", slow)
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "large")
    visitor.sees(re.compile(r"Sending [23]\d\."))
    with page.expect_request(re.compile(r"offset=[1-9]")):
        kill_gateway(command)
    page.reload()
    visitor.sees("Review the clips")
    assert (offsets.count(0), stack.client.get_dataset(visitor.id()).name) == (2, "large")


def test_a_long_text_goes_on_through_a_restart_and_a_reload(visitor, page, command, stack, tmp_path):
    model = stack.client.import_model(reader_folder(tmp_path / "reader")).id
    book = " ".join(f"This is sentence number {number}." for number in range(300))
    # The toy states no use, so the page is that of a base which speaks.
    page.goto("/try?model=f5/smoke")
    page.get_by_label("What should it say?").fill(script := f"[{model}] {book}")
    visitor.press("Say it")
    expect(page.locator(".side audio")).to_be_visible()
    kill_gateway(command)
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
    page.reload()
    expect(page.get_by_label("What should it say?")).to_have_value(script)
    visitor.press("Go on")
    whole = stack.client.narrate(model, book, tmp_path / "whole.wav")
    assert decode(visitor.downloads("Download as WAV")).seconds == pytest.approx(whole.seconds)
