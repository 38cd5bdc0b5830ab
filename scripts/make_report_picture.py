"""Writes docs/report.png, the top of a report: python scripts/make_report_picture.py runs/demo/report.html"""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

PICTURE = Path(__file__).parent.parent / "docs/report.png"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NO_CHROMIUM = "There is no chromium on PATH. Install it, on Debian with `apt-get install chromium`."
# Left to itself, Chromium calls its maker's servers at every start.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser:
        yield browser


def save_picture(browser: Browser, report: Path, picture: Path) -> None:
    with browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.5) as page:
        page.goto(report.resolve().as_uri())
        shot = page.locator("#verdict").screenshot()
    # A palette makes the file a third of the size.
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not CHROMIUM:
        sys.exit(__doc__ if CHROMIUM else NO_CHROMIUM)
    with chromium() as browser:
        save_picture(browser, Path(sys.argv[1]), PICTURE)
