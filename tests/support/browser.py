"""Headless Chromium, and the console as its own process."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE = 90
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1600,1040"
)


def have_browser():
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


class Page(webdriver.Chrome):
    def __init__(self, profile):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in (*FLAGS.split(), f"--user-data-dir={profile}"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(options, webdriver.ChromeService(shutil.which("chromedriver")))

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """What is visible of the first match, in the case in which it is shown."""
        return next((found.text for found in self.all(selector)), "")

    def until(self, condition):
        return WebDriverWait(self, PATIENCE, 0.05, [StaleElementReferenceException]).until(lambda _: condition())

    def until_text(self, selector, text):
        self.until(lambda: text in self.text(selector))

    def usable(self, selector):
        return next((found for found in self.all(selector) if found.is_displayed() and found.is_enabled()), None)

    def click(self, selector):
        self.until(lambda: (found := self.usable(selector)) and found.click() is None)

    def type(self, selector, text):
        self.until(lambda: self.usable(selector)).send_keys(text)

    def box(self, selector):
        return self.execute_script("return arguments[0].getBoundingClientRect()", self.all(selector)[0])

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def script_errors(self):
        """Less the network's errors: a page goes on polling after a test has stopped its console."""
        messages = [entry["message"] for entry in self.get_log("browser") if entry["source"] != "network"]
        return [message for message in messages if "TypeError: Failed to fetch" not in message]


def start_roll(page, name, button="#start-roll"):
    page.click(button)
    page.type("#start-id", name)
    page.click("#start-submit")
    page.until(lambda: page.text("#line-roll") == name)


@contextmanager
def console_process(*arguments):
    """Run the installed `inspector console`, and give the process and the page's address."""
    command = [Path(sys.executable).with_name("inspector"), "console", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()
