"""The system's Chromium, headless, driven as a user would: by the words on the page."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
)
from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.select import Select

from harness.waiting import wait_until

T = TypeVar("T")

TIMEOUT_S = 60
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,900",
)
# While a dialog is open, the rest of the page is out of reach.
FRONT = "([...document.querySelectorAll('dialog[open]')].at(-1) ?? document.body)"


def _program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on PATH: install chromium and chromium-driver"
    return path


class Browser:
    def __init__(self, home: Path) -> None:
        options = Options()
        options.binary_location = _program("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in (*FLAGS, f"--user-data-dir={home / 'profile'}"):
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        # Given both programs, Selenium never runs its downloader.
        service = Service(_program("chromedriver"), env={**os.environ, "HOME": str(home)})
        self.driver = WebDriver(options, service)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def run(self, script: str, *args: object) -> Any:
        return self.driver.execute_script(script, *args)

    def open(self, url: str) -> None:
        self.driver.get(url)

    def text(self) -> str:
        return str(self.run(f"return {FRONT}.innerText"))

    def _wait(self, condition: Callable[[], T | None], what: str) -> T:
        def attempt() -> T | None:
            try:
                return condition()
            except (StaleElementReferenceException, ElementClickInterceptedException):
                return None  # Pages redraw themselves, and notices cover them for a while.

        try:
            return wait_until(attempt, TIMEOUT_S, what)
        except Exception as error:
            error.add_note(f"The page says:\n{self.text()}\nErrors: {self.errors()}")
            raise

    def wait_for(self, *texts: str) -> None:
        self._wait(lambda: all(map(self.text().__contains__, texts)), repr(texts))

    def _labelled(self, selector: str, label: str) -> WebElement | None:
        script = f"""return [...{FRONT}.querySelectorAll(arguments[0])].find(
            (e) => !e.disabled && (e.ariaLabel ?? e.textContent) === arguments[1])"""
        element: WebElement | None = self.run(script, selector, label)
        return element

    def click(self, label: str) -> None:
        def attempt() -> bool:
            element = self._labelled("a, button, label", label)
            if element:
                element.click()
            return element is not None

        self._wait(attempt, f"a control named {label!r}")

    def _control(self, label: str) -> WebElement:
        found = self._wait(lambda: self._labelled("label > span, input", label), label)
        return found if found.tag_name == "input" else found.find_element(By.XPATH, "../*[2]")

    def fill(self, label: str, keys: str) -> None:
        control = self._control(label)
        control.clear()
        control.send_keys(keys)

    def choose(self, label: str, option: str) -> None:
        Select(self._control(label)).select_by_visible_text(option)

    def rows(self) -> list[list[str]]:
        """The cells of every table in front."""
        rows: list[list[str]] = self.run(
            f"""return [...{FRONT}.querySelectorAll('tbody tr')].map(
                (row) => [...row.cells].map((cell) => cell.textContent))"""
        )
        return rows

    def wait_for_row(self, *cells: str) -> None:
        self._wait(lambda: any(set(cells) <= set(row) for row in self.rows()), repr(cells))

    def errors(self) -> list[str]:
        """Since the last call: exceptions and broken policies, but not refused API calls."""
        return [
            entry["message"]
            for entry in self.driver.get_log("browser")  # type: ignore[no-untyped-call]
            if entry["level"] == "SEVERE"
            and not (entry["source"] == "network" and "/api/" in entry["message"])
        ]
