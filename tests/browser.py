"""Look at a page in Chromium, which is kept off the network."""

from contextlib import contextmanager

from tests.support import require_module

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
COLOURED_PIXELS = """images => images.map(image => {
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
    const pen = canvas.getContext("2d");
    pen.drawImage(image, 0, 0);
    const {data} = pen.getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, n) => n % 4 == 0 && Math.abs(red - data[n + 2]) > 8).length;
})"""


@contextmanager
def checked_page(chromium, path):
    """The page must load nothing else, run nothing, and fit both a phone and paper."""
    playwright, events = require_module("playwright.sync_api"), []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda happening: events.append(getattr(happening, "url", happening)))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        yield page
        for media, width in [("screen", 360), ("print", 680)]:
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width


def coloured_pixels(page):
    """For each image, how much of it is drawn in colour."""
    return page.locator("img").evaluate_all(COLOURED_PIXELS)
