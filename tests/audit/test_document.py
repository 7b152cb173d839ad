"""The model document says what is stored, as text, and tells on nobody."""

import html
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.auditing.reporting.points import card_of
from falcc_db.cli import main
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.engines.lookup import engine_for
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.regions import Axis, Regions
from falcc_db.training.data.frames import as_table
from falcc_db.training.evaluation.breakdown import break_down
from falcc_db.training.evaluation.holdout import Holdout
from falcc_db.training.fitting import prepare
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split
from tests.formats.pinned import MODELS, path_of
from tests.support import ROOT, loan_model, loans, sweep

SCRIPT = "<script>alert(1)</script>"
HIDDEN = ["withheld", "–"]


def store(conn, record):
    Registry(engine_for(conn), Names()).store(record)


def rows_of(page, section):
    body = re.search(f'<section id="{section}">(.*?)</section>', page, re.S)[1]
    rows = (re.findall(r"<td[^>]*>(.*?)</td>", row, re.S) for row in body.split("<tr>"))
    return [list(map(html.unescape, cells)) for cells in rows if cells]


def test_the_page_holds_what_is_stored(deployed_file, tmp_path):
    deployed_file = shutil.copy(deployed_file, tmp_path / "copy.duckdb")
    path, model = tmp_path / "model.html", loan_model().model_
    arguments = ["document", "--db", str(deployed_file), "--purpose", f"Loans\n{SCRIPT}"]
    assert CliRunner().invoke(main, [*arguments, "--html", str(path)]).exit_code == 0
    page = path.read_text(encoding="utf-8")
    assert f"<p>Loans</p><p>{html.escape(SCRIPT)}</p>" in page
    assert "<script" not in page
    assert [row[0] for row in rows_of(page, "columns")] == [c.name for c in model.columns]

    with duckdb.connect(deployed_file, read_only=True) as conn:
        listed = conn.sql(
            "SELECT string_agg(rule, ', ' ORDER BY part), max(coalesce(points_per_unit, points)) "
            "FROM falcc_scorecard WHERE column_name IS NOT NULL GROUP BY line ORDER BY line"
        ).fetchall()
    shown = rows_of(page, "points")
    assert [rule for rule, *_ in shown] == [rule for rule, _ in listed]
    numbers = [float(points.split()[0].replace(",", "")) for _, points, *_ in shown]
    assert numbers == pytest.approx([points for _, points in listed], rel=1e-5)
    assert page.count('alt="The points for each value') == page.count('<div class="points">') > 2
    evidence = loan_model().summary_.evidence
    for rule, _, people, rate in shown:
        tally = evidence.lines[rule]
        assert [people, rate] == (
            [f"{tally.people:,}", f"{1 - tally.rate:.1%}"] if tally else HIDDEN
        )
    assert evidence.fingerprint in page
    assert "from\n    {:.3f} to {:.3f}".format(*evidence.auc_interval) in page
    assert rows_of(page, "importance")[0][0] == evidence.importances[0].column
    riskiest, *_, safest = rows_of(page, "gains")
    assert riskiest[3] == f"{1 - evidence.bands[0].rate:.1%}"
    assert safest[-2:] == ["100.0%", "100.0%"]
    first = [float(row[2].replace(",", "")) for row in rows_of(page, "cutoffs")]
    assert first[: len(model.regions)] == pytest.approx(model.cutoffs[:, 0], rel=1e-5)
    results = {row[0]: row[1:3] for row in rows_of(page, "results")}
    summary = loan_model().summary_
    for each in summary.groups:
        (block,) = (b for b in summary.blocks if (b.group, b.region) == (each.group, None))
        rate = each.rates[1] if each.people >= 30 else block.rate
        assert results[each.group] == [str(each.people), f"{rate:.1%}"]
    assert [row[1:3] for row in rows_of(page, "history")] == [["deploy", "1"]]

    refused = CliRunner().invoke(main, [*arguments, "--html", str(deployed_file)])
    assert "must end in .html" in refused.output


@pytest.mark.thorough
def test_an_undeployed_version_from_format_1_with_awkward_text(conn):
    record = falcc_db.load(ROOT / "tests" / "formats" / "1" / "trees.json").record
    store(conn, replace(record, summary=replace(record.summary, warnings=(SCRIPT + "\x1b",))))
    page = falcc_db.document(conn)
    assert html.escape(SCRIPT) + "\\x1b" in page
    for expected in ("not serving", "No deploy of falcc", "An earlier release", "By group"):
        assert expected in page
    with pytest.raises(falcc_db.DatabaseError, match="no version 2"):
        falcc_db.document(conn, version=2)


@pytest.mark.parametrize(("number", "name"), sweep(MODELS, quick=[2]))
def test_a_version_of_an_earlier_format_says_what_it_did_not_record(conn, number, name):
    store(conn, falcc_db.load(path_of(number, f"{name}.json")).record)
    page = falcc_db.document(conn)
    assert page.count("did not record") == 4
    assert "Not recorded by the release" in page


def test_only_a_column_that_is_read_is_promised_to_be_monotone(conn):
    record = loan_model().record
    store(conn, replace(record, options={**record.options, "monotone": {"Income": 1, "unread": 1}}))
    assert re.findall(r"A higher (\w+) never counts", falcc_db.document(conn)) == ["Income"]


def test_a_column_with_points_only_beside_another_has_a_chart():
    record = loan_model().record
    low_income = Split(AtMost("income", 30_000), Split(OneOf("job", ("clerk",)), -2.0, 0.0), 0.0)
    card = card_of(record, Scorer.of([low_income]))
    charts = {name: b64decode(image.partition(",")[2]).decode() for name, image, _ in card.columns}
    assert "if job is clerk" in charts["income"]
    assert "if income is up to 30000" in charts["job"]
    assert card.combined.people.tolist() == ["not recorded"]


def test_no_figure_tells_the_outcomes_of_a_large_group_in_which_a_few_have_one():
    rows, labels = loans(400)
    rows.loc[:39, "sex"] = "X"
    options = falcc_db.FalccClassifier("sex", favorable=True).checked_options()
    sample = prepare(as_table(rows, labels, None), options)[0]
    figures = {
        Holdout(replace(sample, outcomes=outcomes), options, 1).figures("", sample.outcomes)
        for few in (0, 1)
        for outcomes in [np.r_[[few] * 3, [np.nan] * 37, sample.outcomes[40:]]]
    }
    assert len({(each.accuracy, each.cost) for each in figures}) == 1


def test_regions_with_the_same_traits_in_another_order_are_told_apart():
    axes = Axis("income", 50_000, 256 / 20_000), Axis("debt_ratio", 0.3, 2560)
    regions = Regions(axes, ((300, 200), (100, 210)), (10, 10))
    assert describe_regions(replace(loan_model().model_, regions=regions)) == [
        "high income, high debt_ratio, income around 73,000",
        "high debt_ratio, high income, income around 58,000",
    ]


@pytest.mark.thorough
def test_a_few_held_out_people_have_no_results(conn):
    store(conn, falcc_db.FalccClassifier("sex").fit(*loans(40)).record)
    page = falcc_db.document(conn)
    assert rows_of(page, "results") == rows_of(page, "alternatives") == rows_of(page, "gains") == []


@pytest.mark.parametrize("strangers", [0, 1, 9, 12])
def test_no_block_and_no_difference_of_blocks_is_a_few_people(strangers):
    rows, labels = loans(300)
    rows.loc[: strangers - 1, "sex"] = [f"rare {n % 2}" for n in range(strangers)]
    sample = prepare(
        as_table(rows, labels, None), falcc_db.FalccClassifier("sex").checked_options()
    )[0]
    regions = Regions((Axis("debt_ratio", 0, 100),), ((10,), (30,), (50,), (75,)), (10,) * 4)
    decisions = sample.outcomes
    blocks = break_down(decisions, sample, regions)
    groups = [block for block in blocks if block.region is None]
    assert min(block.people for block in blocks) >= 10
    assert not any("rare" in block.group for block in blocks)
    counted = decisions[strangers if strangers < 10 else 0 :]
    assert sum(block.people for block in groups) == len(counted)
    assert sum(block.people * block.rate for block in groups) == pytest.approx(counted.sum())
    rests = [
        group.people - sum(b.people for b in blocks if b.group == group.group and b is not group)
        for group in groups
    ]
    assert all(rest == 0 or rest >= 10 for rest in rests)
    assert any(rests)
    women = (rows.sex == "F") & (regions.assign(sample.values) == 1)
    (cell,) = (b for b in blocks if b.group == "sex=F" and b.region == 1)
    assert (cell.people, cell.rate) == (women.sum(), np.mean(labels[women]))


@pytest.mark.parametrize("small", [{"rare": 1}, {"X": 4}, {"X": 4, "Y": 9}])
def test_no_figure_tells_how_a_small_held_out_group_was_decided(small):
    rows, labels = loans(400)
    for first, name in zip((0, 30, 60), ("X", "Y", "rare"), strict=True):
        rows.loc[first : first + (0 if name == "rare" else 29), "sex"] = name
    options = falcc_db.FalccClassifier("sex", favorable=True).checked_options()
    sample = prepare(as_table(rows, labels, None), options)[0]
    few = [row for name, count in small.items() for row in np.flatnonzero(rows.sex == name)[:count]]
    unseen = sample.take(np.r_[few, 61:400])
    holdout, regions = Holdout(unseen, options, 1), Regions((), ((),), (400,))

    def published(decisions_of_the_few):
        decisions = np.r_[decisions_of_the_few, unseen.outcomes[len(few) :]]
        figures = holdout.figures("", decisions)
        if len(few) >= 10:
            figures = replace(figures, accuracy=0, recall=0, cost=0)
        groups = [replace(each, accuracy=0) for each in break_down(decisions, unseen, regions)]
        return figures, groups

    # Ten or more are shown together, so only the number of their approvals may make a difference.
    first = np.arange(len(few)) < 4
    assert published(first) == published(first[::-1] if len(few) >= 10 else ~first)
    rates = labels[61:].groupby(rows.sex).mean()
    assert published(first)[0].global_bias == pytest.approx(abs(rates.F - rates.M) / 2)
