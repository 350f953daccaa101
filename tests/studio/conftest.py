import pytest
from playwright.sync_api import expect, sync_playwright

from harness.browser import launch
from tests.studio.visitor import Visitor
from tests.tools import tool

expect.set_options(timeout=120_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright, tool("chromium"))


@pytest.fixture
def visitor(browser, stack):
    with Visitor(browser, stack.record.http_address, stack.record.token) as signed_in:
        yield signed_in


@pytest.fixture
def page(visitor):
    return visitor.page
