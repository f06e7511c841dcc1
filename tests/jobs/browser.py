"""Headless Chromium, for looking at pages as their readers do."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1240,1000",
]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        """Loads a page, which must log nothing and ask for nothing."""
        self.driver.get_log("performance")
        address = Path(path).resolve().as_uri()
        self.driver.get(address)
        self.assert_quiet()
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        asked = [each["request"]["url"] for each in requests if each["documentURL"] == address]
        assert [url for url in asked if not url.startswith("data:")] == [address]

    @contextlib.contextmanager
    def emulating(self, **media):
        """Such as printing, or a system that prefers dark pages."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {})

    def assert_quiet(self):
        assert self.driver.get_log("browser") == []

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.driver.execute_script(script, selector)

    def button(self, within, label):
        return self.all(f"{within} button")[self.texts(f"{within} button").index(label)]

    def click(self, element):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def table(self, selector):
        titles, cells = self.texts(f"{selector} th"), self.texts(f"{selector} td")
        starts = range(0, len(cells), len(titles))
        return [dict(zip(titles, cells[start:])) for start in starts]

    def definitions(self, within):
        return dict(zip(self.texts(f"{within} dt"), self.texts(f"{within} dd")))


@contextlib.contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(driver)
    with webdriver.Chrome(service=service, options=options) as session:
        yield Browser(session)
