"""Someone at a browser, who minds every error in its console."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from voxtune.local.studio import sign_in_link

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
WIDE, NARROW = {"width": 1280, "height": 860}, {"width": 360, "height": 740}
# The two looks in which every page is checked.
LOOKS = {"wide": (WIDE, "light"), "narrow": (NARROW, "dark")}
FINDINGS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => each.id + ": " + each.nodes.map(node => node.html + node.failureSummary).slice(0, 3))"""


class Visitor:
    def __init__(self, browser, address, key, **options):
        if not AXE.is_file():
            (pytest.fail if os.environ.get("VOXTUNE_TESTS_NEED_TOOLS") else pytest.skip)("Run `make node_modules`")
        self.url, self.complaints = f"http://{address}", []
        self.context = browser.new_context(base_url=self.url, viewport=WIDE, **options)
        self.context.set_default_timeout(120_000)
        self.context.on("console", lambda said: said.type in ("error", "warning") and self.complaints.append(said.text))
        self.context.on("weberror", lambda error: self.complaints.append(str(error.error)))
        self.context.on("request", lambda sent: self.url in sent.url or self.complaints.append(sent.url))
        self.page = self.context.new_page()
        if key:
            self.page.goto(sign_in_link(address, key))

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.context.close()
        assert failure or self.complaints == []

    def forgive(self, pattern):
        """Chromium itself logs each request that fails."""
        self.complaints[:] = [each for each in self.complaints if not re.search(pattern, each)]

    def press(self, name, role="button"):
        place = (
            self.page.locator("dialog[open]")
            if self.page.locator("dialog[open]").count()
            else self.page.locator("main")
        )
        place.get_by_role(role, name=name, exact=True).last.click()

    def follow(self, name):
        self.press(name, "link")
        self.page.wait_for_load_state()

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def id(self):
        return re.search(r"(ds|job|model)-[0-9a-f]{12}", self.page.url)[0]

    def downloads(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).first.click()
        return Path(download.value.path())

    def inspect(self, name):
        """No serious finding of axe and nothing past the edge. VOXTUNE_SCREENSHOTS names a folder for pictures."""
        page = self.page
        page.wait_for_load_state()
        page.evaluate(AXE.read_text())
        for look, (size, scheme) in reversed(LOOKS.items()):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(FINDINGS) == [], (name, look)
            if folder := os.environ.get("VOXTUNE_SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{name}-{look}.png"), full_page=True, caret="initial")
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], (name, look)

    def trains_on_smoke(self, trainer, **settings):
        """From a dataset's page to that of the job, once it has ended."""
        self.follow("Train")
        self.page.get_by_label("Start from").select_option(f"{trainer}/smoke")
        self.sees(f"voxtune train {trainer}")
        self.page.locator("#settings > summary").click()
        for name, value in ({"steps": 2} | settings).items():
            self.page.get_by_label(name, exact=True).fill(str(value))
        self.press("Start training")
        expect(self.page.locator(".state")).to_have_text(re.compile("succeeded|failed"), timeout=600_000)
        expect(self.page.locator(".state")).to_have_text("succeeded", timeout=1)
