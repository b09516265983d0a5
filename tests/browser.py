"""Headless Chromium, for the tests that open pyprof's output as a user would."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

SPEEDSCOPE = Path(__file__).parent / "node_modules/speedscope/dist/release"
needs_speedscope = pytest.mark.skipif(not SPEEDSCOPE.is_dir(), reason="no speedscope: run `npm ci --prefix tests`")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-smooth-scrolling",
    # These features start renderers for Chromium's own interface, and a new one for each page.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument,BackForwardCache,"
    "SpareRendererForSitePerProcess",
    "--window-size=1400,900",
]


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not on PATH")


@contextlib.contextmanager
def chromium():
    """A Selenium driver with a fresh browser profile. Skips the test where there can be none."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "chromium-browser")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it.
    service = webdriver.chrome.service.Service(_program("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


def reset(driver):
    """Undoes what tests set, and leaves no page that could use the CPU."""
    driver.get("about:blank")
    driver.implicitly_wait(0)
    driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    driver.set_window_size(1400, 900)
    page_errors(driver)


def page_errors(driver):
    """The errors that pages have logged since the last call."""
    return [entry["message"] for entry in driver.get_log("browser")]


def open_in_speedscope(driver, path):
    """At its table of functions. From then on the driver waits for the elements that it looks for."""
    driver.implicitly_wait(30)
    driver.get((SPEEDSCOPE / "index.html").as_uri())
    driver.find_element("css selector", "input[type=file]").send_keys(str(path))
    driver.find_element("xpath", "//*[contains(text(), 'Sandwich')]").click()


def prefer_scheme(driver, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
