"""The reasons are the right ones, and SQL gives the same as Python."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import falcc_db
from falcc_db import limits
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb import script as duckdb_script
from falcc_db.engines.duckdb.macros import explain_macro, scalar_macro
from falcc_db.engines.probes import probe_rows
from falcc_db.model.model import Member
from falcc_db.model.reasons import REASON_COLUMNS, baseline_of, shortfalls_of
from falcc_db.model.regions import Axis, Regions
from falcc_db.training.data.frames import as_table
from falcc_exporters.export import export
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.audit.building import DEBT_ALONE, built, learned, people
from tests.sql.random_tables import RandomTable, create
from tests.support import as_list, loan_model, loans, sweep

POOLS = {
    "auto": "auto",
    "adaboost": "adaboost",
    "random_forest": "random_forest",
    "adafair": "adafair",
    "forest": [RandomForestClassifier(4, max_depth=6, random_state=0)],
    "boosted and linear": [HistGradientBoostingClassifier(max_iter=5), LogisticRegression()],
}


def install(conn, model):
    conn.execute(explain_macro(model.model_, Names()))


def explained(conn, model, frame, table=None, favorable=None):
    """Each row's reasons, on which SQL and Python have agreed."""
    install(conn, model)
    if table is None:
        conn.register(table := "applicants", frame)
    names = ["falcc_prediction", *REASON_COLUMNS]
    query = f"SELECT {', '.join(names)} FROM falcc_explain('{table}', favorable := ?)"
    in_sql = conn.execute(query, [favorable]).fetchall()
    in_python = falcc_db.explain(model, frame, favorable=favorable)
    assert in_sql == list(zip(*(as_list(in_python[name]) for name in names), strict=True))
    assert as_list(in_python.falcc_prediction) == as_list(model.decide(frame).falcc_prediction)
    return [[reason for reason in row[1:5] if reason is not None] for row in in_sql]


def one(**values):
    return pd.DataFrame([{"sex": "F", "debt": 0.0, "pay": 0.0, "age": 0.0} | values])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("seed", "pool"),
    sweep(list(enumerate([*POOLS, "auto"])), quick=[5, 6]),
)
def test_every_unfavourable_decision_has_a_reason_and_no_other_has(conn, seed, pool):
    table = RandomTable(seed, rows=300)
    table.create_history(conn)
    options = {"on_unknown": "decide" if seed % 3 else "abstain", "blind": seed == 6}
    model = learned(conn, **table.roles, pool=POOLS[pool], n_regions=3, **options)
    frame = create(conn, "applicants", table.types, table.applicants())
    decisions = as_list(model.decide(frame).falcc_prediction)
    for good, bad in (model.classes_.tolist(), model.classes_.tolist()[::-1]):
        reasons = explained(conn, model, frame, "applicants", favorable=good)
        assert [bool(each) for each in reasons] == [each == bad for each in decisions]
        assert {name for each in reasons for name in each} <= set(table.types)


def test_sql_equals_python_on_and_beside_the_splits(conn):
    model = loan_model()
    assert any(explained(conn, model, probe_rows(model.model_)))


@pytest.mark.thorough
def test_a_model_that_uses_debt_alone_gives_debt_as_the_only_reason(conn):
    history = people(1000)
    model = learned(as_table(history, history.debt < 5, None), sensitive="sex", favorable=True)
    assert explained(conn, model, one(debt=9.0)) == [["debt"]]


def test_linear_reasons_match_scikit_learns_coefficients(conn):
    history = people().assign(noise=np.random.default_rng(1).normal(size=400))
    X = history.drop(columns="sex")
    fitted = LogisticRegression().fit(X, X.pay - X.debt + X.age / 3 + 3 * X.noise > 4)
    approved = X[fitted.predict(X)]
    low, high = (approved.quantile(share, interpolation="nearest") for share in (0.01, 0.99))
    lost = (approved.clip(low, high, axis=1).mean() - X) * fitted.coef_[0]
    expected = [
        [] if is_approved else list(row[row >= row.max() / 20].sort_values(ascending=False).index)
        for is_approved, (_, row) in zip(fitted.predict(X), lost.iterrows(), strict=True)
    ]
    assert explained(conn, built(export(fitted), history=history), history) == expected


def test_tree_points_match_a_walk_through_scikit_learns_arrays():
    history = people()
    X = history.drop(columns="sex")
    fitted = DecisionTreeRegressor(max_depth=5, random_state=0)
    fitted.fit(X, X.pay * X.age - 6 * X.debt + 0.123)
    tree, approved = fitted.tree_, X[fitted.predict(X) > 0].to_numpy()

    def child(node, row):
        is_left = row[tree.feature[node]] <= tree.threshold[node]
        return (tree.children_left if is_left else tree.children_right)[node]

    def leaf_value(node, row):
        return (
            tree.value[node, 0, 0] if tree.feature[node] < 0 else leaf_value(child(node, row), row)
        )

    def as_split(node):
        if tree.feature[node] < 0:
            return tree.value[node, 0, 0]
        condition = AtMost(X.columns[tree.feature[node]], tree.threshold[node])
        return Split(
            condition, as_split(tree.children_left[node]), as_split(tree.children_right[node])
        )

    means = [
        np.mean([leaf_value(node, row) for row in approved]) for node in range(tree.node_count)
    ]
    expected = np.zeros(X.shape)
    for number, row in enumerate(X.to_numpy()):
        node = 0
        while tree.feature[node] >= 0:
            expected[number, tree.feature[node]] += means[node] - means[child(node, row)]
            node = child(node, row)

    model = built(Scorer.of([as_split(0)])).model_
    (shortfalls,) = shortfalls_of(model, baseline_of(model, 1))
    found = pd.DataFrame(shortfalls.of(X))[X.columns].to_numpy() * shortfalls.averages.unit
    assert found == pytest.approx(expected, abs=1e-3)
    assert found.sum(axis=1) == pytest.approx(means[0] - fitted.predict(X), abs=1e-3)


def test_a_column_off_the_path_is_no_reason(conn):
    tree = Split(AtMost("debt", 5), Split(AtMost("pay", 3), -1.0, 1.0), -1.0)
    rows = pd.concat([one(debt=9.0), one(debt=1.0)])
    assert explained(conn, built(Scorer((tree,))), rows) == [["debt"], ["pay"]]


def test_a_tie_goes_to_the_earlier_column_and_four_are_given(conn):
    names = list("fedcba")
    history = pd.DataFrame(dict.fromkeys(names, np.arange(40.0) % 2)).assign(sex="F")
    scorer = Scorer(tuple(Split(AtMost(name, 0.5), -1.0, 1.0) for name in sorted(names)))
    assert explained(conn, built(scorer, history=history), history[:2]) == [names[:4], []]


def test_reasons_come_from_the_member_that_decided(conn):
    pool = (Member(0, 0.0, ""), Member(1, 0.0, ""))
    by_pay = Scorer((-5.0,), (Term("pay", 1.0),))
    model = built(DEBT_ALONE, by_pay, pool=pool, model_map=((0, 1, 0),))
    rows = pd.concat([one(debt=9.0), one(debt=9.0, sex="M")])
    assert explained(conn, model, rows) == [["debt"], ["pay"]]


def test_the_groups_own_cutoff_comes_first_when_it_made_the_difference(conn):
    model = built(
        DEBT_ALONE, pool=(Member(0, 1.0, ""), Member(0, -1.0, "")), model_map=((0, 1, 0),)
    )
    rows = pd.concat([one(debt=5.0), one(debt=5.0, sex="M"), one(debt=6.0), one(debt=6.0, sex="M")])
    assert explained(conn, model, rows) == [["sex", "debt"], [], ["debt"], ["debt"]]


def test_a_small_split_on_sex_comes_first_when_it_made_the_difference(conn):
    scorer = Scorer((5.0, Split(OneOf("sex", ("F",)), 0.0, 0.125)), DEBT_ALONE.terms)
    rows = pd.concat([one(debt=5.0), one(debt=7.0)])
    assert explained(conn, built(scorer), rows) == [["sex", "debt"], ["debt"]]


def test_a_sensitive_column_leads_exactly_when_changing_it_turns_the_decision():
    model, (X, _) = loan_model(), loans(seed=3)
    declined = X[~model.predict(X)]
    reasons = falcc_db.explain(model, declined)

    def turned_by(*changes):
        return np.any([model.predict(declined.assign(**change)) for change in changes], axis=0)

    sexes, races = ([{name: value} for value in X[name].unique()] for name in ("sex", "race"))
    by_sex, by_race = turned_by(*sexes), turned_by(*races)
    by_both = turned_by(*(sex | race for sex in sexes for race in races)) & ~by_sex & ~by_race
    assert (by_sex | by_race).any()
    for name, turned in (("sex", by_sex), ("race", by_race)):
        assert reasons.isin([name]).any(axis=1).tolist() == (turned | by_both).tolist()


def test_a_region_that_declines_everyone_is_named_by_its_column(conn):
    regions = Regions((Axis("age", 4.5, 100),), ((-200,), (200,)), (200, 200))
    pool = (Member(0, 0.0, ""), Member(0, 99.0, ""))
    model = built(DEBT_ALONE, regions=regions, pool=pool, model_map=((0, 0, 0), (1, 1, 1)))
    assert explained(conn, model, one(age=9.0)) == [["age"]]
    reads_nothing = built(Scorer((-1.0,)), features=(), blind=True, model_map=((0,),))
    assert explained(conn, reads_nothing, one()) == [[]]


def test_one_wild_value_in_training_does_not_become_everyones_reason(conn):
    history = people()
    history.loc[0, "pay"] = 999_999_999
    model = built(Scorer((5.0,), (Term("debt", -1.0), Term("pay", 0.01))), history=history)
    rows = pd.concat([one(debt=9.0), one(debt=3e38, pay=-3e38)])
    assert explained(conn, model, rows)[0] == ["debt"]


def test_the_favourable_value_is_asked_for_and_never_contradicted(conn):
    model = built(DEBT_ALONE, favorable=None)
    assert explained(conn, model, one(debt=1.0), favorable=0) == [["debt"]]
    with pytest.raises(falcc_db.OptionError, match="good for the person"):
        falcc_db.explain(model, one())
    with pytest.raises(duckdb.Error, match="good for the person"):
        conn.sql("FROM falcc_explain('applicants')").fetchall()
    install(conn, built(DEBT_ALONE))
    with pytest.raises(duckdb.Error, match="trained with '1' as the favourable value"):
        conn.sql("FROM falcc_explain('applicants', favorable := 0)").fetchall()


def test_input_columns_are_kept_and_earlier_reasons_replaced(conn):
    install(conn, built(DEBT_ALONE))
    rows = one(debt=9.0).assign(favorable=0, falcc_source="x")
    conn.from_df(rows).create("t")
    conn.execute("CREATE TABLE again AS FROM falcc_explain('t')")
    result = conn.sql("FROM falcc_explain('again')")
    assert result.columns == [*rows, "falcc_prediction", *REASON_COLUMNS]
    assert result.fetchall() == [
        (
            *rows.iloc[0],
            0,
            *(
                text if not rank else None
                for text in ("debt", "high", "debt: high")
                for rank in range(4)
            ),
        )
    ]


@pytest.mark.thorough
def test_sql_grows_with_the_splits_and_not_with_the_columns():
    random = np.random.default_rng(0)
    history = pd.DataFrame(random.normal(size=(1500, 150))).add_prefix("c")
    forest = RandomForestClassifier(2, random_state=0).fit(history, random.random(1500) < 0.5)
    model = built(export(forest), history=history.assign(sex="F"))
    predict = scalar_macro(FORMS["predict"], model.model_, Names(), (1, 4))
    assert len(explain_macro(model.model_, Names())) < 2 * len(predict)


@pytest.mark.thorough
def test_a_model_with_no_room_for_reasons_still_scores(conn, monkeypatch):
    model = loan_model().model_
    running = tuple(map(int, duckdb.__version__.split(".")[:2]))
    *others, _drift = duckdb_script.statements(model, Names(), 1, oldest=running)
    size = sum(map(len, others))
    monkeypatch.setattr(limits, "MAX_SQL_BYTES", size - 1)
    conn.from_df(loans(50)[0]).create("t")
    falcc_db.deploy(conn, loan_model())
    with pytest.raises(duckdb.Error, match=r"too large.*falcc_db\.explain"):
        conn.sql("SELECT count(*) FROM falcc_explain('t')").fetchall()
