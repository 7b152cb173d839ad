"""The four questions, on tables whose right answer is known."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import falcc_db
from falcc_db.model.model import Member
from tests.audit.building import DEBT_ALONE, audited, built, people, serve, store, table_of
from tests.support import public_file

ASKED = {"decision": "approved", "sensitive": "race", "favorable": True}


def audit(rows, **options):
    return falcc_db.audit(rows, **ASKED | options)


def counted(**groups):
    """Each group has so many approved of so many."""
    rows = [(name, n < chosen) for name, (chosen, size) in groups.items() for n in range(size)]
    return pd.DataFrame(rows, columns=["race", "approved"])


def applicants(rows=4000, seed=0, apart=0.6):
    """Black applicants are weaker on the columns, and `merit` says what each person deserves."""
    random = np.random.default_rng(seed)
    is_black = random.random(rows) < 0.3
    credit, debt = random.normal(size=(2, rows)) + np.outer([-apart, apart / 2], is_black)
    table = pd.DataFrame(
        {
            "race": np.where(is_black, "Black", "White"),
            "credit": credit.round(3),
            "debt": debt.round(3),
            "channel": random.choice(["web", "branch", "broker"], rows),
            "noise": random.normal(size=rows).round(3),
        }
    )
    return table, 0.5 + 1.5 * table.credit - table.debt, is_black, random.random(rows)


def gap_of(found, group="Black"):
    return found.gaps.set_index("group_name").loc[group]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("groups", "worst"),
    [
        ({"older": (850, 1000), "younger": (970, 1000)}, "older"),
        ({"white": (41, 68), "Black": (9, 27), "Hispanic": (6, 23)}, "Hispanic"),
        ({"women": (0, 40), "men": (12, 60)}, "women"),
    ],
    ids=["layoffs", "Ricci", "nobody hired"],
)
def test_a_large_gap_beyond_chance_fails(groups, worst):
    found = audit(counted(**groups))
    row = gap_of(found, worst)
    (chosen, size), (best, others) = groups[worst], groups[row.reference_group]
    exact = stats.fisher_exact([[chosen, size - chosen], [best, others - best]], "less").pvalue
    assert (found.impact, found.verdict, row.impact) == ("fail", "fail", "fail")
    assert row.p_value == pytest.approx(2 * exact, rel=1e-6)
    assert row.gap == pytest.approx(chosen / size - best / others)
    assert row.adverse_ratio == pytest.approx((1 - chosen / size) / (1 - best / others))
    assert row.shortfall == pytest.approx(size * best / others - chosen)
    assert found.treatment == "inconclusive"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("chosen", "verdict"), [(9800, "fail"), (9801, "pass")], ids=["twice", "just under"]
)
def test_the_bad_outcome_must_be_twice_as_common(chosen, verdict):
    found = audit(counted(A=(9900, 10_000), B=(chosen, 10_000)))
    assert found.verdict == verdict
    assert "p < 0.001" in str(found)


def test_a_rare_bad_outcome_must_also_be_a_point_higher():
    assert audit(counted(A=(9990, 10_000), B=(9920, 10_000))).verdict == "pass"


@pytest.mark.thorough
def test_the_macro_gives_the_same_verdict(conn):
    serve(conn, built(DEBT_ALONE))
    rows = counted(F=(850, 1000), M=(970, 1000)).set_axis(["sex", "past"], axis=1)
    conn.register("t", people(2000).assign(**rows))
    assert audited(conn, decision="past").overall.verdict.tolist()[1:3] == ["fail", "pass"]


def test_a_group_under_two_percent_is_not_the_reference():
    found = audit(counted(A=(600, 1000), B=(590, 1000), C=(30, 30)))
    assert set(found.gaps.reference_group) == {"A"}
    assert (found.verdict, gap_of(found, "C").impact_ratio) == ("pass", pytest.approx(1 / 0.6))


@pytest.mark.thorough
def test_an_unknown_group_that_fares_far_worse_is_not_checked():
    known = counted(A=(600, 1000), B=(590, 1000))
    for chosen, is_checked in ((20, False), (115, True)):
        found = audit(pd.concat([known, counted(C=(chosen, 200)).assign(race=None)]))
        assert (found.is_checked, found.verdict == "pass") == (is_checked, is_checked)


@pytest.mark.thorough
def test_an_attribute_with_no_comparison_is_not_checked():
    rows = counted(A=(600, 1000), B=(590, 1000)).assign(sex="F")
    assert not audit(rows, sensitive=["race", "sex"]).is_checked


@pytest.mark.thorough
@pytest.mark.parametrize("rule", ["line", "knock-out", "chance"])
def test_a_rule_that_never_reads_the_group_has_impact_alone(rule):
    table, merit, _, lots = applicants()
    decisions = {
        "line": merit > 0,
        "knock-out": (table.credit > -0.5) & (table.debt < 0.7) & (table.channel != "broker"),
        "chance": lots < expit(merit),
    }
    found = audit(table.assign(approved=decisions[rule]))
    row = gap_of(found)
    assert (found.impact, found.treatment, len(found.pockets)) == ("fail", "pass", 0)
    assert abs(row.adjusted_gap) < 0.25 * abs(row.gap)
    assert found.drivers.column[0] == "credit"
    assert found.drivers.gap.sum() + row.adjusted_gap == pytest.approx(row.gap)


@pytest.mark.thorough
def test_qualified_people_who_are_declined_are_different_treatment():
    table, merit, is_black, _ = applicants(10_000, apart=0)
    approved = (merit > 0).to_numpy().copy()
    wronged = np.flatnonzero(approved & is_black)[:143]
    approved[wronged] = False
    found = audit(table.assign(approved=approved, file=table.index + 70_000), key="file")
    assert (found.impact, found.treatment, found.verdict) == ("pass", "fail", "fail")
    assert gap_of(found).adjusted_shortfall == pytest.approx(143, abs=15)
    declined, matched = found.review[::2], found.review[1::2]
    assert set(declined.file.astype(int) - 70_000) <= set(wronged)
    assert set(zip(matched.falcc_group, matched.approved, strict=True)) == {("White", "true")}
    assert np.abs(declined.credit.to_numpy() - matched.credit).mean() < 0.2
    assert found.shown.review.empty


@pytest.mark.thorough
@pytest.mark.parametrize("rows", [20_000, pytest.param(500_000, marks=pytest.mark.thorough)])
def test_a_small_pocket_is_found_and_described(rows):
    table, merit, is_black, lots = applicants(rows, apart=0)
    inside = (table.channel == "broker") & (table.noise > 1.175)
    table["approved"] = lots < expit(merit) * np.where(inside & is_black, 0.28, 1)
    found = audit(table)
    pocket = found.pockets.iloc[0]
    stated = duckdb.from_df(table).select(pocket.condition).df().iloc[:, 0]
    assert (found.impact, found.treatment) == ("pass", "fail")
    assert (stated & inside).sum() / (stated | inside).sum() > 0.8
    assert pocket.people == (stated & is_black).sum()
    assert pocket.rate == pytest.approx(table.approved[stated & is_black].mean())
    assert pocket.rate / pocket.expected_rate == pytest.approx(0.28, abs=0.1)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["missing", "code", "spelled", "flag", "bands"])
def test_a_pocket_is_stated_on_the_values_as_the_table_holds_them(kind):
    table, merit, is_black, lots = applicants(apart=0)
    inside, amounts = table.pop("channel") == "web", (500 + 60 * table.pop("noise")).round()
    table['the "column"'] = {
        "missing": amounts.mask(inside),
        "code": amounts.mask(inside, 9999),
        "spelled": np.where(inside, np.where(amounts > 500, "O'Hare", "o'hare "), "other"),
        "flag": inside,
        "bands": np.where(inside, np.where(amounts > 500, ">60%", "50%-60%"), amounts // 99 + 35),
    }[kind]
    table["approved"] = lots < expit(merit - 3 * (inside & is_black))
    condition = audit(table).pockets.condition[0]
    stated = duckdb.from_df(table).select(f"coalesce({condition}, false)").df().iloc[:, 0]
    assert (stated == inside).all()


@pytest.mark.thorough
def test_berkeley_has_impact_which_the_department_explains():
    admitted = {
        "M": [(512, 825), (353, 560), (120, 325), (138, 417), (53, 191), (22, 373)],
        "F": [(89, 108), (17, 25), (202, 593), (131, 375), (94, 393), (24, 341)],
    }
    rows = pd.concat(
        counted(**{sex: cell}).assign(dept=dept)
        for sex, cells in admitted.items()
        for dept, cell in zip("ABCDEF", cells, strict=True)
    )
    found = audit(rows)
    women = gap_of(found, "F")
    assert (found.impact, women.treatment) == ("fail", "fails in a pocket")
    assert found.drivers.gap.item() == pytest.approx(women.gap, abs=0.01)
    # As Bickel and his colleagues found, the one department that differs favoured women.
    assert found.pockets.condition.item() == "\"dept\" = 'A'"
    assert found.pockets.rate.item() > found.pockets.expected_rate.item()


@pytest.mark.thorough
@pytest.mark.parametrize("written", [str, int])
def test_a_redlined_postcode_is_the_driver_and_a_proxy(written):
    table, merit, is_black, lots = applicants(6000, apart=0.1)
    random = np.random.default_rng(1)
    codes, anywhere = random.permutation(np.arange(10_001, 10_061)), random.integers(0, 60, 6000)
    place = np.where(is_black & (random.random(6000) < 0.7), anywhere % 10, anywhere)
    table["postcode"] = list(map(written, codes[place]))
    found = audit(table.assign(approved=lots < expit(merit - 2 * (place < 10))))
    assert (found.impact, found.treatment, found.drivers.column[0]) == ("fail", "pass", "postcode")
    assert found.drivers.reveals[0] > 0.4
    assert any("postcode" in each and "proxy" in each for each in found.findings)


@pytest.mark.thorough
def test_where_groups_hardly_overlap_it_cannot_be_told():
    table, merit, _, lots = applicants(apart=4)
    found = audit(table.assign(approved=lots < expit(merit)))
    assert (found.treatment, np.isnan(gap_of(found).adjusted_gap)) == ("inconclusive", True)
    assert "cannot be told" in str(found)


@pytest.mark.thorough
@pytest.mark.parametrize("blank", [None, "none", 10])
def test_a_denial_reason_is_no_control_but_a_criterion_is(blank):
    table, _, is_black, lots = applicants()
    is_denied = (table.debt > 0.8) | (is_black & (lots < 0.15))
    table["approved"] = np.select([table.noise > 0.3, is_denied], ["withdrawn", "denied"], "yes")
    reasons = np.where(table.debt > 0.8, 1, 3) if blank == 10 else table.channel.str[:2]
    table["noted"] = pd.Series(reasons).where(table.approved == "denied", blank)
    found = audit(table, favorable="yes")
    assert list(found.basis.left_out) == ["noted"]
    assert found.treatment == "fail"


@pytest.mark.thorough
@pytest.mark.parametrize("values", [(0, 1, 3, 6), ("kept", "agency", "bank")])
def test_what_only_the_approved_have_is_no_control_but_a_knock_out_is(values):
    """Most approved loans are not sold, and whom the rule knocks out is never approved."""
    table, merit, is_black, lots = applicants(2000)
    table["bankrupt"] = (table.noise > 1.5).astype(int)
    table["approved"] = (lots < expit(merit - is_black)) & (table.bankrupt == 0)
    is_sold = table.approved & ~is_black & (table.index % 5 < 2)
    table["buyer"] = pd.Series(np.resize(values[1:], len(table))).where(is_sold, values[0])
    found = audit(table)
    assert list(found.basis.left_out) == ["buyer"]
    assert "bankrupt" in found.basis.controls
    assert found.gaps.equals(audit(table.drop(columns="buyer")).gaps)


@pytest.mark.thorough
def test_a_flag_that_only_the_approved_have_gives_no_false_verdict_either_way():
    """It may be a guarantee that always wins approval, or say that the loan was sold."""
    table, merit, is_black, lots = applicants(4000, apart=0)
    table["flag"] = (~is_black & (table.index % 2 == 0)).astype(int)
    table["approved"] = (lots < expit(merit)) | (table.flag == 1)
    found = audit(table)
    assert "flag" in found.basis.controls
    assert (found.treatment, found.is_checked) == ("inconclusive", False)
    assert "flag has a value that hardly any declined person has" in " ".join(str(found).split())
    assert audit(table, similar=list(found.basis.controls)).treatment == "pass"


def test_a_column_in_which_only_a_few_differ_is_a_control_only_if_it_is_named():
    table, merit, _, lots = applicants(400)
    table["approved"] = lots < expit(merit)
    table["fourth_note"] = np.where(table.index == 7, 9, np.nan)
    assert audit(table).basis.left_out == {"fourth_note": "the same for all, or all but a few"}
    assert "fourth_note" in audit(table, similar=["credit", "fourth_note"]).basis.controls


def test_a_segment_that_shuts_a_group_out_is_named_and_is_not_checked():
    table = counted(White=(2000, 4000), Black=(2000, 4000)).astype({"approved": "boolean"})
    table["branch"] = np.array(list("ENSW"))[table.index % 4]
    is_shut_out = (table.race == "Black") & (table.branch == "N") & (table.index % 8 < 4)
    table.loc[is_shut_out, "approved"] = None
    assert audit(table).is_checked
    found = audit(table, by="branch")
    assert not found.is_checked
    assert "abstentions, most in branch N" in str(found)


def test_a_group_with_a_pocket_does_not_pass():
    table, _, is_black, lots = applicants(apart=0)
    shift = np.select([table.channel == "web", table.channel == "branch"], [-0.25, 0.25])
    row = gap_of(audit(table.assign(approved=lots < 0.5 + shift * is_black)))
    assert (row.treatment, abs(row.adjusted_gap) < 0.04) == ("fails in a pocket", True)


def test_the_notes_say_why_the_unknown_have_no_rate():
    table = counted(White=(60, 100), Black=(50, 100), Asian=(1, 4), unknown=(20, 50))
    notes = " ".join(str(audit(table)).split())
    assert "would then tell on fewer than 10 people: race (unknown)." in notes


@pytest.mark.thorough
def test_a_criterion_that_alone_decides_is_a_control():
    table, *_ = applicants(apart=1)
    found = audit(table.assign(approved=table.debt < 0.3))
    assert (found.impact, found.treatment, found.drivers.column[0]) == ("fail", "pass", "debt")


@pytest.mark.thorough
def test_a_small_reference_does_not_hide_different_treatment():
    table, merit, is_black, lots = applicants(5000, apart=0)
    table.loc[np.flatnonzero(~is_black)[:110], "race"] = "Asian"
    merit = merit + 1.0 * (table.race == "Asian")
    table["credit"] += (table.race == "Asian") / 1.5
    found = audit(table.assign(approved=lots < expit(merit - 0.45 * is_black)))
    (row,) = found.beside_largest.itertuples()
    assert (gap_of(found).reference_group, gap_of(found).treatment) == ("Asian", "fail")
    assert (row.group_name, row.reference_group, row.treatment) == ("Black", "White", "fail")
    assert "less often than race White" in str(found)


@pytest.mark.thorough
def test_a_text_that_may_restate_the_decision_cannot_give_a_pass():
    table, merit, is_black, lots = applicants(apart=0)
    approved = lots < expit(merit - 0.5 * is_black)
    letter = np.where(approved, "A", "D") + table.channel.str[-1]
    found = audit(table.assign(approved=approved, letter=letter))
    assert (found.treatment, found.is_checked) == ("inconclusive", False)


@pytest.mark.thorough
def test_a_named_reference_that_fares_worse_is_said_to():
    found = audit(counted(A=(416, 1000), B=(284, 1000)), reference="B")
    assert "race B, is not judged, but it fares worse than race A: 28.4% against" in str(found)


def test_distinct_whole_amounts_are_a_control_and_no_identifier():
    table, _, _, lots = applicants(150)
    rows = table[["race"]].assign(income=(40_000 + 50_000 * lots).astype(int), approved=lots > 0.5)
    assert audit(rows).basis.controls == ("income",)


@pytest.mark.thorough
@pytest.mark.parametrize(("cut", "verdict"), [(2000, "fail"), (0, "pass")])
def test_a_salary_is_compared_in_its_own_units(cut, verdict):
    table, merit, is_black, lots = applicants()
    table["salary"] = 60_000 + 5000 * merit + 8000 * (lots - 0.5) - cut * is_black
    found = falcc_db.audit(table, score="salary", sensitive="race")
    row = found.scores.set_index("group_name").loc["Black"]
    assert found.treatment == verdict
    assert row.adjusted_low < -cut < row.adjusted_high < row.adjusted_low + 600


@pytest.mark.thorough
def test_weights_count_in_the_gap_between_like_people():
    table, merit, is_black, lots = applicants(8000, apart=0)
    is_web = table.channel == "web"
    fair, given = expit(merit), expit(merit - 2 * (is_black & is_web))
    table = table.assign(approved=lots < given, heft=np.where(is_web, 6.0, 1.0))
    row = gap_of(audit(table, weight="heft"))
    truth = np.average((given - fair)[is_black], weights=table.heft[is_black])
    assert row.adjusted_low < truth < row.adjusted_high < (given - fair)[is_black].mean()


@pytest.mark.thorough
def test_a_models_own_use_of_the_group_is_counted_and_not_judged(conn):
    pool = (Member(0, 0.0, ""), Member(0, -1.0, ""))
    store(conn, built(DEBT_ALONE, pool=pool, model_map=((0, 1, 0),)))
    conn.register("t", rows := people(2000))
    found = falcc_db.audit(conn, "t", threshold=0.7)
    assert found.basis.turning[:2] == ((rows.debt == 5).sum(), 2000)
    assert (found.treatment, found.verdict) == ("inconclusive", found.impact)
    assert found.pockets.empty


@pytest.mark.thorough
def test_high_priced_mortgages_fail_and_about_half_is_unexplained():
    path = public_file("large/hmda.parquet")
    options = {"decision": "high_priced", "sensitive": "race", "favorable": 0}
    found = falcc_db.audit(path, **options, reference="white")
    row = gap_of(found, "black")
    assert (found.impact, found.treatment) == ("fail", "fail")
    assert row.adverse_ratio == pytest.approx(2.35, abs=0.01)
    assert 0.35 < row.adjusted_gap / row.gap < 0.65


@pytest.mark.thorough
def test_the_reference_is_not_judged_in_print_and_a_gap_keeps_its_sign():
    unsure = audit(counted(A=(20, 30), B=(19, 30)))
    assert table_of(unsure, "rates").verdict.tolist() == ["", "reference", "inconclusive"]
    table, merit, is_black, lots = applicants()
    found = audit(table.assign(approved=lots < expit(merit - is_black)))
    row = gap_of(found)
    assert f"a gap of {100 * row.gap:+.1f} points" in str(found)
    assert f"interval {100 * row.adjusted_low:+.1f} to {100 * row.adjusted_high:+.1f})" in str(
        found
    )
