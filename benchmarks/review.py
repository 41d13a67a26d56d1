"""How long a reviewer waits, in Chromium at 1366 x 768: for the next page after a confirmation, and for a saved field.

python -m benchmarks.review DATA/invoices_mixed/documents [--text DEST] [--rows 100000 --confirmed 10000]

Each wait runs from the key's event to the end of the first frame that shows the result. The reviewer looks at each
document for `--look` seconds, corrects the vendor of every third, and settles unclear values by their first reading.
`--rows` and `--confirmed` add the generated rows and decisions of earlier months.
"""

import statistics
import tempfile
import time
from pathlib import Path

import typer

import pipeline
from benchmarks.queries import fill
from tests.support.browser import SCREEN, ReviewPage, chromium, serving

# Runs until the frame after the one in which `selector` has a new text and the page has its picture.
STOPWATCH = """(selector) => {
    const node = document.querySelector(selector), before = node.textContent;
    window.waited = new Promise((resolve) => {
        let pressed;
        addEventListener("keydown", (event) => (pressed = event.timeStamp), { capture: true });
        const observer = new MutationObserver(() => {
            if (node.textContent === before || !document.querySelector("#picture img")) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - pressed)));
        });
        observer.observe(document.body, { childList: true, subtree: true });
    });
}"""


def timed(clerk: ReviewPage, key: str, selector: str) -> float | None:
    """In milliseconds, or None if the text of `selector` stays as it is."""
    before = clerk.page.locator(selector).text_content()
    clerk.page.evaluate(STOPWATCH, selector)
    clerk.press(key)
    return clerk.page.evaluate("waited") if clerk.page.locator(selector).text_content() != before else None


def settle(clerk: ReviewPage) -> None:
    while (unclear := clerk.page.locator('#sheet [aria-invalid="true"]')).count():
        unclear.first.focus()
        clerk.press("ArrowDown")
        if clerk.page.locator(":focus").get_attribute("aria-invalid") == "true":
            clerk.page.locator(":focus").fill("")
        clerk.press("Enter")


def work(clerk: ReviewPage, count: int, look: float) -> tuple[list[float], list[float]]:
    confirmations, saves = [], []
    for number in range(count):
        if clerk.document is None:
            break
        time.sleep(look)
        settle(clerk)
        if number % 3 == 0:
            clerk.press("Alt+v", "End")
            clerk.type(" Ltd")
            saves.append(timed(clerk, "Enter", "#history"))
        # The first try stops at a warning, or at a value that an earlier confirmation has changed.
        confirmations.append(timed(clerk, "Control+Enter", "#document") or timed(clerk, "Control+Enter", "#document"))
    return list(filter(None, confirmations)), list(filter(None, saves))


def summary(waits: list[float]) -> str:
    ninth = statistics.quantiles(waits, n=10, method="inclusive")[-1]
    return f"median {statistics.median(waits):.0f} ms, 90% within {ninth:.0f}, longest {max(waits):.0f} ({len(waits)})"


def main(
    source: Path, text: Path | None = None, count: int = 30, look: float = 2, rows: int = 0, confirmed: int = 0
) -> None:
    with tempfile.TemporaryDirectory() as dest:
        if rows:
            fill(dest, rows, 10, confirmed)
        pipeline.extract(source, dest, text=text)
        started = time.monotonic()
        with serving(dest, "--reviewer", "ana") as url:
            print(f"Starting the server: {time.monotonic() - started:.1f} s", flush=True)
            with chromium() as browser:
                confirmations, saves = work(ReviewPage(browser.new_page(viewport=SCREEN), url), count, look)
    print(f"From a confirmation to the next page: {summary(confirmations)}\nSaving a field: {summary(saves)}")


if __name__ == "__main__":
    typer.run(main)
