"""The review page in headless Chromium. Import the fixtures `browser` and `review` to use it."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_OFFLINE = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_PATIENCE_MS = 20_000
_UNTIL = """([selector, patience]) => new Promise((resolve, reject) => {
    const look = () => document.querySelector(selector) && (observer.disconnect(), resolve());
    const observer = new MutationObserver(look);
    observer.observe(document.body, { attributes: true, subtree: true });
    setTimeout(() => reject(new Error(`Nothing matches ${selector}`)), patience);
    look();
})"""
"""Playwright's own waits sleep for up to a second between looks."""
SCREEN = {"width": 1366, "height": 768}


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running in the main thread."""
    with chromium() as opened:
        yield opened


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "Chromium is missing: run .ci/install-chromium"
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_OFFLINE) as opened:
        yield opened


@pytest.fixture
def review(browser):
    """`review(dest, *options)` runs `tcpn review` and returns its page. A script error fails the test."""
    pages = []
    with ExitStack() as stack:

        def start(dest, *options):
            url = stack.enter_context(serving(dest, *options))
            context = stack.enter_context(browser.new_context(viewport=SCREEN))
            pages.append(ReviewPage(context.new_page(), url))
            return pages[-1]

        yield start
    assert [fault for page in pages for fault in page.faults] == []


@contextmanager
def serving(dest, *options):
    """Runs `tcpn review` on a free port, and gives the address that it prints."""
    command = [sys.executable, "-m", "pipeline", "review", str(dest), "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next((line.strip() for line in process.stdout if line.startswith("http://")), None)
            assert url, "tcpn review ended without printing an address"
            yield url
        finally:
            process.terminate()


class ReviewPage:
    """What a reviewer does. Each action returns when the page has finished with it."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        page.set_default_timeout(_PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and self.faults.append(message.text))
        self.toast = page.locator("#toast")
        page.goto(url)
        self.wait()

    def wait(self):
        self.page.evaluate(_UNTIL, ['body[aria-busy="false"]', _PATIENCE_MS])

    @property
    def document(self):
        """The name of the row in view, or None when the queue is done."""
        title = self.page.locator("#document")
        return title.text_content() if title.is_visible() else None

    def block(self, name):
        """A single field or a group, with its notes and buttons."""
        return self.page.locator(f'#sheet [data-name="{name}"]')

    def field(self, name):
        return self.page.locator(f"#field-{name}")

    def look(self):
        """Takes the moment that the page asks for before it accepts a decision."""
        ready = 'body[aria-busy="false"] :is(main[hidden], #confirm[aria-disabled="false"])'
        self.page.evaluate(_UNTIL, [ready, _PATIENCE_MS])

    def press(self, *keys):
        for key in keys:
            if "Enter" in key:
                self.look()
            self.page.keyboard.press(key)
            self.wait()

    def type(self, text):
        self.page.keyboard.type(text)

    def click(self, name, within=None):
        self.look()
        (within or self.page).get_by_role("button", name=name, exact=True).click()
        self.wait()

    def open(self, document):
        self.page.locator("#queue button", has=self.page.get_by_text(document, exact=True)).click()
        self.wait()

    def find(self, document):
        """Opens any row, finished or not, and leaves the search empty."""
        self.page.locator("#search").fill(document.partition(", p. ")[0])
        self.open(document)
        self.page.locator("#search").evaluate("input => { input.value = ''; input.parentNode.oninput(); }")
        self.wait()

    def correct(self, name, text):
        """Types a value that has one reading, or nothing for an absent one, and stores it."""
        if not self.field(name).is_visible():
            self.press("Alt+m")
        self.field(name).fill(text)
        self.field(name).blur()
        self.wait()

    def word(self, text):
        return self.page.locator("#words").get_by_text(text, exact=True)

    def confirm(self):
        self.press("Control+Enter")
        expect(self.toast).to_contain_text("Confirmed")
