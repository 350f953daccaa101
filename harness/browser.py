"""Debian's Chromium, with a microphone that beeps and no calls of its own to the network."""

from typing import Any

FLAGS = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--no-proxy-server")


def launch(playwright: Any, chromium: str) -> Any:
    return playwright.chromium.launch(executable_path=chromium, args=list(FLAGS))
