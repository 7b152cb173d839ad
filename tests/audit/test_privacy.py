"""What is printed is exact, and neither tells the decisions of a few people nor names them."""

import base64
import re
from itertools import combinations, product

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.linalg import null_space

import falcc_db
from falcc_db.auditing.sums import Sums
from falcc_db.cli import main
from falcc_db.engines.duckdb.engine import open_file
from tests.audit.building import BY_AGE, DEBT_ALONE, audit_of, built, people, store, table_of
from tests.support import public_file, sweep


def crowd():
    rows = people(900)
    return rows.assign(race=["A", "B", "C"] * 300, past=rows.pay > 3, repaid=rows.age % 2 == 0)


def page_of(found):
    """The report's text and its charts', without the time at which it was made."""
    page = re.sub(r"· .* UTC", "", found.html())
    return re.sub(r"base64,([^\"]+)", lambda image: base64.b64decode(image[1]).decode(), page)


def shown_of(found):
    """All that a page is made from, which is much quicker to compare than the page.

    The estimates between like people are no sums, and every row moves their last digits. They are
    compared as they are printed.
    """
    shown = vars(found.shown) | {"drivers": None}
    shown["gaps"] = shown["gaps"].filter(regex="^(?!adjusted|overlap)")
    frames = [each for each in shown.values() if isinstance(each, pd.DataFrame)]
    return str(found) + "".join(each.to_csv(float_format="%.9g") for each in frames)


def counted_on(found):
    """The page without its estimates between like people, which are no sums."""
    estimates = r'<section id="drivers".*?</section>|"gap among like people">[^<]*'
    return re.sub(estimates, "", page_of(found), flags=re.DOTALL)


def printed(tmp_path, rows, command):
    path = tmp_path / "people.duckdb"
    with open_file(str(path), read_only=False) as conn:
        conn.execute("CREATE OR REPLACE TABLE t AS FROM rows")
        if not conn.sql("FROM duckdb_tables() WHERE table_name = 'falcc_versions'").fetchall():
            store(conn, built(DEBT_ALONE, **BY_AGE, person="who"))
            store(conn, built(DEBT_ALONE, **BY_AGE, person="who"))
    result = CliRunner().invoke(main, [*command.split(), "--db", str(path)])
    assert result.exit_code == 0, result.output
    return result.stdout


def assert_exact(found):
    for name in ("rates", "scores", "drift"):
        shown = getattr(found.shown, name).select_dtypes("number")
        exact = getattr(found, name).loc[shown.index, shown.columns]
        assert ((shown == exact) | shown.isna()).all(axis=None)


def tells(sums, sizes):
    """Whether some combination of the sums, each a mask of cells, rests on under ten people."""
    unknown = null_space(np.array([*sums, np.zeros(len(sizes))], float))
    small = np.flatnonzero((sizes > 0) & (sizes < 10))
    return any(
        np.linalg.matrix_rank(unknown[list(few)], 1e-9) < count if unknown.size else True
        for count in range(1, 10 // sizes[small].min(initial=10) + 1)
        for few in combinations(small, count)
        if sizes[list(few)].sum() < 10
    )


@pytest.mark.thorough
@pytest.mark.parametrize(
    "few",
    sweep(
        [
            {"sex": ["Zed"], "race": ["A"]},
            {"sex": [None], "race": ["A"]},
            {"sex": ["F"] * 3, "race": ["Zed", "Zed", "Zee"]},
        ],
        quick=[2],
    ),
    ids=["one person", "one unknown", "two small groups"],
)
def test_the_report_is_the_same_whatever_a_small_group_was_given(conn, few):
    """As many others, of a group whose figures are withheld, are given the opposite."""
    store(conn, built(DEBT_ALONE, **BY_AGE))
    pages, rates, size = set(), set(), len(few["sex"])
    others = {"sex": ["F"] * size, "race": ["D"] * size}
    if few["race"] == ["A"]:
        others = {"sex": ["X"], "race": ["A"]}
    rest = people(12).assign(
        **{name: each[0] for name, each in others.items()}, past=[True, False] * 6
    )
    for given in (False, True):
        extra = [
            pd.DataFrame(group).assign(debt=1.0, pay=1.0, age=1.0, past=past, repaid=past)
            for group, past in ((few, given), (others, not given))
        ]
        conn.register("t", pd.concat([crowd(), rest.assign(repaid=True), *extra]))
        found = falcc_db.audit(
            conn, "t", decision="past", outcome="repaid", sensitive=["sex", "race"]
        )
        pages.add(shown_of(found) + (counted_on(found) if few["sex"] == ["Zed"] else ""))
        rates.add(found.rates.rate.to_csv())
        assert_exact(found)
    (page,) = pages
    assert len(rates) == 2
    assert "Zed" not in page
    assert "Withheld, since subtraction" in page


def hires(conn, *cells, **options):
    """Each cell is a sex, a race, perhaps a branch, and how many applied and were hired."""
    rows = [(*group, n < hired) for *group, applied, hired in cells for n in range(applied)]
    names = ["sex", "race", "branch"][: len(rows[0]) - 1]
    conn.register("t", pd.DataFrame(rows, columns=[*names, "hired"]))
    asked = {"decision": "hired", "favorable": True, "sensitive": ["sex", "race"], "similar": []}
    return falcc_db.audit(conn, "t", **asked | options)


@pytest.mark.thorough
def test_small_cells_take_nothing_from_the_figures_of_their_groups(conn):
    men = [("M", "A", 200, 100), ("M", "B", 30, 15), ("M", "E", 100, 40)]
    women = [("F", "A", 20, 10), ("F", "B", 9, 0), ("F", "C", 9, 0), ("F", "D", 9, 1)]
    found = hires(conn, *men, *women)
    shown = found.shown.overall.set_index("group_name")
    assert shown.rate[["F", "B"]].tolist() == [11 / 47, 15 / 39]
    assert "sex F" in str(found)
    assert pd.isna(shown.rate["M, B"])
    assert shown.verdict["M, B"] == "withheld"
    assert shown.impact_ratio["E"] == pytest.approx(0.8)


@pytest.mark.thorough
def test_ricci_by_position_is_true():
    captains = [("White", 25, 16), ("Black", 8, 3), ("Hispanic", 8, 3)]
    lieutenants = [("White", 43, 25), ("Black", 19, 6), ("Hispanic", 15, 3)]
    rows = [
        (position, race, n < passed)
        for position, cells in {"captain": captains, "lieutenant": lieutenants}.items()
        for race, sat, passed in cells
        for n in range(sat)
    ]
    table = pd.DataFrame(rows, columns=["position", "race", "passed"])
    found = audit_of(table, decision="passed", favorable=True, sensitive="race", by="position")
    assert found.shown.overall.rate.dropna().tolist() == [56 / 118, 9 / 27, 6 / 23, 41 / 68]
    assert found.shown.segments.rate.dropna().tolist() == [22 / 41, 16 / 25, 34 / 77, 25 / 43]


@pytest.mark.thorough
def test_a_lenders_asian_applicants_are_shown_by_race_and_age():
    rows = pd.read_csv(public_file("raw/hmda_register.csv"), low_memory=False)
    groups = ["derived_race", "applicant_age"]
    found = audit_of(
        rows[[*groups, "action_taken"]], decision="action_taken", favorable=[1, 2], sensitive=groups
    )
    asian = found.shown.overall.set_index("group_name").loc["Asian"]
    assert (asian.people, asian.rate) == (
        117,
        (rows.action_taken[rows.derived_race == "Asian"] < 3).mean(),
    )
    assert_exact(found)


@pytest.mark.thorough
def test_small_cells_tell_only_their_sum(conn):
    rest = [("M", "A", 200, 100), ("M", "B", 30, 15), ("F", "A", 200, 100)]
    one, other = (
        hires(
            conn,
            *rest[::2],
            ("M", "B", 30, 15 - n),
            ("F", "B", 6, n),
            ("F", "C", 6, 3 - n),
            ("M", "C", 30, 12 + n),
        )
        for n in (0, 3)
    )
    assert shown_of(one) == shown_of(other)
    assert (
        one.shown.overall.query("attribute != 'sex, race'").dropna(subset="rate").people.min() == 36
    )


@pytest.mark.thorough
def test_other_segments_do_not_give_away_a_small_cell_of_the_crossing(conn):
    """In the north all of race B are women, so the other such women are the three in the east."""
    rest = [(sex, "A", branch, 50, 25) for sex in "FM" for branch in ("east", "north")]
    rest += [("M", "B", "east", 20, 10), ("F", "B", "north", 200, 80)]
    found = hires(conn, *rest, ("F", "B", "east", 3, 2), by="branch")
    rates = found.shown.rates.set_index(["group_name", "segment"]).rate.dropna().index
    names = {(name, segment if pd.notna(segment) else "") for name, segment in rates}
    assert ("B", "") in names
    assert ("F, B", "") not in names or not names & {("B", "north"), ("F, B", "north")}


@pytest.mark.thorough
@pytest.mark.parametrize("seed", sweep(range(15), quick=[0, 1]))
def test_no_sum_of_the_figures_gives_the_decisions_of_a_few_people(conn, seed):
    """Each figure is a sum of cells. A sum can be worked out if it is a combination of figures."""
    cells = pd.DataFrame(product("FM", "ABC", "xyz"), columns=["sex", "race", "branch"])
    sizes = np.random.default_rng(seed).choice([0, 0, 2, 4, 8, 15, 200, 300], len(cells))
    cells, sizes = cells[sizes > 0], sizes[sizes > 0]
    found = hires(
        conn, *((*c, n, n // 2) for c, n in zip(cells.to_numpy(), sizes, strict=True)), by="branch"
    )
    assert_exact(found)
    figures = [
        cells.isin([*row.group_name.split(", "), row.segment]).sum(axis="columns")
        == row.attribute.count("sex") + row.attribute.count("race") + pd.notna(row.segment)
        for row in found.shown.rates.dropna(subset="rate").itertuples()
    ]
    assert len(figures) > 5
    assert not tells(figures, sizes)


@pytest.mark.parametrize("seed", sweep(range(30), quick=[0, 1, 2]))
def test_a_sum_is_refused_just_when_it_would_tell_on_a_few(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([3, 4, 6, 9, 9, 20], 10)
    sums, published = Sums(sizes.astype(float)), []
    for cells in random.random((14, 10)) < 0.4:
        is_shown = sums.offer(np.flatnonzero(cells))
        assert is_shown != tells([*published, cells], sizes)
        published += [cells] * is_shown


def test_the_place_of_a_hidden_name_is_no_hint(conn):
    found = hires(conn, *[(sex, race, 300, 90) for sex in "FM" for race in "AC"], ("F", "B", 4, 1))
    listed = table_of(found.shown, "rates").query("attribute == 'race'").group
    assert listed.tolist() == ["A", "C", "(groups of under 10)"]


@pytest.mark.thorough
def test_one_person_in_a_crossing_of_common_values_is_hidden(conn):
    store(conn, built(DEBT_ALONE))
    rows = crowd()
    is_rare = (rows.sex == "F") & (rows.race == "C")
    conn.register("t", pd.concat([rows[~is_rare], rows[is_rare][:1]]))
    found = falcc_db.audit(conn, "t", decision="past", sensitive=["sex", "race"])
    exact, shown = (each.overall.set_index("group_name").rate for each in (found, found.shown))
    assert (shown[["F", "C"]] == exact[["F", "C"]]).all()
    assert pd.isna(shown["M, C"])
    assert shown[["F, A", "F, B"]].isna().any()


@pytest.mark.thorough
@pytest.mark.parametrize("rare", [True, None], ids=["one good outcome", "one with no outcome"])
def test_error_rates_do_not_single_anyone_out(conn, rare):
    store(conn, built(DEBT_ALONE))
    rows = crowd().astype({"repaid": "boolean"})
    rows.loc[rows.sex == "F", "repaid"] = False
    rows.loc[(rows.sex == "F").idxmax(), "repaid"] = rare
    conn.register("t", rows)
    shown = falcc_db.audit(conn, "t", decision="past", outcome="repaid").shown.overall
    everyone, women, men = (row for _, row in shown[:3].iterrows())
    assert np.isnan([women.true_positive_rate, women.false_positive_rate, women.accuracy]).all()
    assert pd.isna(everyone.false_positive_rate)
    assert men.true_positive_rate == rows.past[(rows.sex == "M") & rows.repaid].mean()


@pytest.mark.thorough
def test_a_failure_among_small_groups_is_still_reported(conn):
    store(conn, built(DEBT_ALONE))
    declined = people(16).assign(sex=["F", "M"] * 8, race="D", past=False)
    conn.register("t", pd.concat([crowd(), declined]))
    found = falcc_db.audit(conn, "t", decision="past", sensitive=["sex", "race"])
    assert found.verdict == found.shown.verdict == "fail"
    assert "race D fails: 0.0% get" in str(found)


@pytest.mark.thorough
def test_a_failure_is_reported_even_if_its_figures_cannot_be(conn):
    cells = [("F", "A", 300, 270), ("M", "A", 300, 270), ("F", "B", 100, 9), ("M", "B", 3, 3)]
    shown = hires(conn, *cells).shown
    assert shown.failures.group_name[shown.failures.rate.isna()].tolist() == ["F, B"]
    assert "sex F, race B fails" in str(shown)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("sex", "month"),
    sweep([("X", 1), ("F", 4), ("X", 1999)], quick=[1]),
    ids=["group", "crossing", "segment"],
)
def test_a_few_in_one_segment_cannot_be_worked_out(conn, sex, month):
    rows = crowd().assign(month=[1, 2, 3, 4] * 225)[["sex", "month", "past"]]
    rows.loc[(rows.month == 2) & (rows.index < 100), "sex"] = "X"
    rows.loc[rows.month == 4, "sex"] = "M"
    rows = pd.concat([rows, pd.DataFrame([(sex, month, True)], columns=rows.columns)])
    conn.register("t", rows)
    found = falcc_db.audit(conn, "t", decision="past", sensitive="sex", favorable=True, by="month")
    cells = rows.groupby(["sex", "month"]).size().reset_index(name="people")
    figures = [
        (cells.sex.eq(row.group_name) | pd.isna(row.verdict))
        & (pd.isna(row.segment) or cells.month == int(row.segment))
        for row in found.shown.rates.dropna(subset="rate").itertuples()
    ]
    assert len(figures) > 8
    assert not tells(figures, cells.people.to_numpy())
    assert not re.search(r"(month |,)1999\b", shown_of(found))


def sums_shown(found, rows, cuts):
    """The cells that the `cuts` make, and which of them each figure that is shown adds up."""
    cells = rows.groupby(["sex", *cuts], dropna=False).size().reset_index(name="people")
    sums = []
    for row in found.shown.rates.itertuples():
        inside = cells.sex.eq(row.group_name) | pd.isna(row.verdict)
        inside &= pd.isna(row.segment) or cells.branch == row.segment
        inside &= pd.isna(row.region) or cells.region == row.region
        sums += [inside] * pd.notna(row.rate)
        for outcome, rate in enumerate([row.false_positive_rate, row.true_positive_rate]):
            sums += [inside & cells.repaid.isin([outcome])] if pd.notna(rate) else []
    for row in found.shown.pockets.dropna(subset="rate").itertuples():
        inside = duckdb.sql(f"SELECT ({row.condition}) IS TRUE FROM cells").df().iloc[:, 0]
        sums.append(cells.sex.eq(row.group_name) & inside)
    return sums, cells.people.to_numpy()


@pytest.mark.thorough
@pytest.mark.parametrize("cut", ["region", "repaid"])
def test_a_segment_that_is_nearly_a_region_or_an_outcome_does_not_tell_the_rest(conn, cut):
    store(conn, model := built(DEBT_ALONE, **BY_AGE))
    rows = crowd()
    rows["region"] = model.decide(rows).falcc_region.to_numpy()
    rows["branch"] = np.where((rows[cut] == rows[cut][0]) & (rows.index > 0), "north", "south")
    conn.register("t", rows.drop(columns="region"))
    found = falcc_db.audit(conn, "t", by="branch", outcome="repaid" if cut == "repaid" else None)
    sums, sizes = sums_shown(found, rows, ["branch", "region", "repaid"])
    assert found.shown.overall.rate.count() == 3
    assert found.shown.segments.rate.notna().any()
    assert not tells(sums, sizes)


@pytest.mark.thorough
def test_two_pockets_do_not_tell_the_few_who_are_in_neither():
    rows = pd.DataFrame(
        product("FM", ["city", "country"], range(500)), columns=["sex", "area", "n"]
    )
    rows["hired"] = rows.pop("n") % 10 < np.where((rows.sex == "F") == (rows.area == "city"), 2, 8)
    rows.loc[[0, 1, 1000, 1001], "area"] = None
    found = audit_of(rows, decision="hired", favorable=True, sensitive="sex")
    assert (len(found.pockets), found.shown.pockets.rate.count()) == (2, 1)
    assert not tells(*sums_shown(found, rows, ["area"]))


@pytest.mark.thorough
def test_a_group_that_is_small_in_each_month_still_counts_overall(conn):
    rows = crowd().assign(month=np.arange(900) % 12)
    rows.loc[:59, "sex"] = "X"
    conn.register("t", rows)
    shown = falcc_db.audit(
        conn, "t", decision="past", sensitive="sex", favorable=True, by="month"
    ).shown
    assert shown.overall.set_index("group_name").rate["X"] == pytest.approx(rows.past[:60].mean())
    assert shown.segments.query("group_name == 'X'").rate.isna().all()
    months = shown.segments.dropna(subset="rate").groupby("segment").group_name.agg(set)
    assert sum(names == {"F", "M"} for names in months) == 12


@pytest.mark.thorough
@pytest.mark.parametrize("command", ["audit t", "audit t --by month", "compare t --old 1"])
def test_the_terminal_is_the_same_whatever_one_person_of_twelve_rows_was_given(tmp_path, command):
    outputs = set()
    for debt in (0.0, 9.0):
        loner = people(12).assign(debt=debt, age=1.0, race="Zed", who=-1, month=range(12))
        rows = crowd().assign(who=range(900), month=np.arange(900) // 75)
        output = printed(tmp_path, pd.concat([rows, loner]), f"{command} --sensitive race")
        outputs.add(output)
    (output,) = outputs
    assert "Zed" not in output


@pytest.mark.thorough
def test_the_further_rows_of_one_person_cannot_be_worked_out_from_the_months(conn):
    """Every month's women less all the women would leave the one who came each month."""
    store(conn, built(DEBT_ALONE, person="who"))
    rows = crowd().assign(who=range(900), month=np.arange(900) // 75)
    conn.register("t", pd.concat([rows, people(12).assign(sex="F", who=-1, month=range(12))]))
    shown = falcc_db.audit(conn, "t", by="month").shown
    months = shown.segments.dropna(subset="rate").groupby("group_name").size()
    assert months["M"] == 12 > months["F"] > 8
    assert months["(everyone)"] == months["F"]


@pytest.mark.thorough
def test_compare_shows_each_group_whole_or_not_at_all(tmp_path):
    half_small = people(21).assign(race="Half", sex=["F"] * 9 + ["M"] * 12)
    all_small = people(18).assign(race="Tiny", sex=["F", "M"] * 9)
    rows = pd.concat([crowd(), half_small, all_small])
    output = printed(tmp_path, rows, "compare t --old 1 --sensitive sex --sensitive race")
    lines = re.findall(r"^ *(?:sex, )?race +((?:., )?\w+) +(\d+) +(\w+)", output, re.MULTILINE)
    gained = {group: (size, count) for group, size, count in lines}
    assert [gained[group] for group in ("Half", "Tiny")] == [("21", "0"), ("18", "0")]
    assert gained["M, Half"] == ("12", "withheld")
    assert "F, Half" not in output


@pytest.mark.thorough
def test_the_laws_page_is_exact_and_explains_itself(tmp_path):
    rows = crowd().assign(person_id=range(900), veteran=lambda rows: rows.age > 4)
    rows.loc[:2, ["race", "past"]] = "Zed", False
    asked = {"decision": "past", "favorable": True, "similar": []}
    found = audit_of(pd.concat([rows, rows]), sensitive=["veteran", "sex", "race"], **asked)
    crossed = found.ll144.query("attribute == 'sex, race'").set_index("category")
    assert (
        crossed.rate.dropna().to_dict()
        == rows.past.groupby(rows.sex + ", " + rows.race).mean().to_dict()
    )
    found.save_ll144(tmp_path / "law.html", in_use_since="2024-07-05")
    page = (tmp_path / "law.html").read_text(encoding="utf-8")
    said = ["rates by sex, race", "Zed", "holds small groups", "drawn at random", "2024-07-05"]
    assert all(each in page for each in said)
