"""The manual's links, and the commands of its reference pages. Those of the guides are run, in test_guides.py."""

import re
import shlex

import pytest

from tests.manual import CHECKOUT, GUIDES, PAGES, README, blocks, check_usage


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def links(page):
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page))
    return [((page.parent / (target or page.name)).resolve(), anchor) for target, anchor in found]


def anchors(page):
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", prose(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(CHECKOUT.glob("docs/**/*.md")) <= {target for target, _ in links(README)}


def test_the_command_line_takes_every_command_that_is_shown():
    lines = (line for page in PAGES for block in blocks(page) for line in block.splitlines())
    commands = [found[1] for line in lines if (found := re.search(r"(?:^|\| )voxtune (.*?)(?: &)?$", line))]
    assert commands
    for command in commands:
        check_usage(shlex.split(command, comments=True))


def test_every_guide_is_followed_by_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in CHECKOUT.glob("tests/*/test_guides.py"))
    assert {page.name for page in GUIDES.iterdir()} == set(re.findall(r'GUIDES / "(.*?)"', tests))
