"""The HTML report, in a real browser."""

import base64
from xml.etree import ElementTree

import duckdb
import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from tests.audit.building import store
from tests.browser import checked_page, coloured_pixels
from tests.support import loan_model

SCRIPT = "<script>alert(1)</script>"
AWKWARD = {"Asian": SCRIPT, "Black": "$\\frac{$ 女\x1b", "White": "{{ 7 * 7 }}"}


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


def test_in_chromium(chromium, report):
    with checked_page(chromium, report) as page:
        assert page.locator("h2").first.inner_text().startswith("Verdict: ")
        assert page.locator("script, header b").count() == 0
        assert page.get_by_role("cell", name=SCRIPT, exact=True).first.is_visible()
        assert page.get_by_role("cell", name="{{ 7 * 7 }}").first.is_visible()

        loner = page.locator("#rates tr", has_text="groups of under 10").inner_text()
        assert "too little data" in loner
        assert "%" not in loner

        drawn = coloured_pixels(page)
        assert len(drawn) == 8
        assert min(drawn) > 500

        page.set_viewport_size({"width": 360, "height": 800})
        edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        assert max(page.locator("td[data-verdict]").evaluate_all(edges)) <= 360


def test_a_notebook_shows_the_report_and_keeps_its_own_styles(chromium, tmp_path):
    rows = make_loans(500).assign(origin=lambda table: table.race.map(AWKWARD))
    found = falcc_db.audit(rows, decision="approved", sensitive="origin", favorable=True)
    (tmp_path / "cell.html").write_text(f"<h2>Mine</h2>{found._repr_html_()}", encoding="utf-8")
    with checked_page(chromium, tmp_path / "cell.html") as page:
        assert page.locator("style, script").count() == 0
        shown = page.frame_locator("iframe")
        assert shown.locator("h2").first.inner_text().startswith("Verdict: ")
        assert shown.get_by_role("cell", name=SCRIPT, exact=True).first.is_visible()


def test_without_a_model_the_answers_lead_to_one_picture(chromium, tmp_path):
    rows = make_loans(3000)
    rows.loc[(rows.sex == "F") & (rows.id % 2 == 0), "approved"] = False
    found = falcc_db.audit(rows, decision="approved", sensitive="sex", favorable=True)
    found.save_html(tmp_path / "report.html")
    with checked_page(chromium, tmp_path / "report.html") as page:
        assert page.locator("#verdict h3").count() == 4
        assert "from sex M to sex F" in page.locator("#verdict + figure").inner_text()
        assert coloured_pixels(page)[0] > 500
        assert page.locator("section[id]").evaluate_all("all => all.map(each => each.id)")[-2:] == [
            "bias",
            "notes",
        ]
        assert "region" not in page.locator("body").inner_text()


def test_a_gap_in_errors_is_a_finding_though_the_rates_are_even():
    cells = {("A", 1, 1): 450, ("A", 1, 0): 50, ("A", 0, 1): 50, ("A", 0, 0): 450}
    cells |= {("B", 1, 1): 300, ("B", 1, 0): 200, ("B", 0, 1): 200, ("B", 0, 0): 300}
    rows = pd.DataFrame(np.repeat([*cells], [*cells.values()], 0), columns=["g", "repaid", "lent"])
    roles = {"decision": "lent", "outcome": "repaid", "favorable": 1, "favorable_outcome": 1}
    found = falcc_db.audit(rows, sensitive="g", **roles)
    assert found.verdict == "pass"
    assert "40.0% of g B did not get the favourable decision, against 10.0% of g A" in str(found)
    assert "bad decision, though repaid was 1" in found.html()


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
