"""The system's Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium(**options):
    """A page that can reach loopback and files, and nothing else."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; `.ci/run` installs it")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--no-sandbox", offline]
        )
        page = browser.new_page(**({"viewport": {"width": 1400, "height": 900}} | options))
        page.set_default_timeout(60_000)
        yield page
        browser.close()
