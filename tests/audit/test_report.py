"""The HTML report, in a real browser."""

import base64
import shutil
from xml.etree import ElementTree

import duckdb
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from tests.audit.building import store
from tests.support import loan_model, require_module, unavailable

SCRIPT = "<script>alert(1)</script>"
AWKWARD = {"Asian": SCRIPT, "Black": "$\\frac{$ 女\x1b", "White": "{{ 7 * 7 }}"}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    rows = make_loans(3000, seed=1).assign(origin=lambda table: table.race.map(AWKWARD))
    rows.loc[0, ["origin", "income"]] = "loner", 123456.78
    path = tmp_path_factory.mktemp("report") / "report.html"
    with duckdb.connect() as conn:
        conn.from_df(rows).create("<b>t")
        store(conn, loan_model())
        falcc_db.audit(conn, "<b>t", sensitive="origin", outcome="approved", by="job").save_html(
            path
        )
    return path


@pytest.fixture
def chromium():
    return shutil.which("chromium") or unavailable("chromium is not installed")


def test_in_chromium(chromium, report):
    playwright = require_module("playwright.sync_api")
    events = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda happening: events.append(getattr(happening, "url", happening)))
        page.goto(report.as_uri())
        assert events == [report.as_uri()]
        assert page.locator("h2").first.inner_text().startswith("Verdict: ")
        assert page.locator("script, header b").count() == 0
        assert page.get_by_role("cell", name=SCRIPT, exact=True).first.is_visible()
        assert page.get_by_role("cell", name="{{ 7 * 7 }}").first.is_visible()

        loner = page.locator("#rates tr", has_text="groups of under 10").inner_text()
        assert "too little data" in loner
        assert "%" not in loner

        coloured_pixels = """images => images.map(image => {
            const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
            const pen = canvas.getContext("2d");
            pen.drawImage(image, 0, 0);
            const {data} = pen.getImageData(0, 0, canvas.width, canvas.height);
            return data.filter((red, n) => n % 4 == 0 && Math.abs(red - data[n + 2]) > 8).length;
        })"""
        drawn = page.locator("img").evaluate_all(coloured_pixels)
        assert len(drawn) == 7
        assert min(drawn) > 500

        for media, width in [("screen", 360), ("print", 680)]:
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width


def test_charts_hold_names_as_text_and_the_page_holds_no_row(report):
    page = report.read_text(encoding="utf-8")
    charts = [
        ElementTree.fromstring(base64.b64decode(part.partition('"')[0]))
        for part in page.split('<img src="data:image/svg+xml;base64,')[1:]
    ]
    texts = {element.text for element in charts[0].iterfind(".//{*}text")}
    assert {f"origin: {SCRIPT}", "origin: $\\frac{$ 女\\x1b"} <= texts
    assert "123456" not in page
    assert "\x1b" not in page
