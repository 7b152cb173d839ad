"""A log that two versions wrote, joined to outcomes, as the manual has it."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import falcc_db
from tests.audit.test_performance import applications, model, verdicts
from tests.support import as_list

TYPES = {
    **dict.fromkeys(["sex", "area"], "VARCHAR"),
    **dict.fromkeys(["income", "debt_ratio", "years_employed"], "DOUBLE"),
    "id": "INTEGER",
    "applied_on": "DATE",
}
VIEW = """
CREATE VIEW monitored AS
SELECT entry.*, a.applied_on, o.bad
FROM falcc_decisions AS entry
JOIN applicants AS a ON CAST(a.id AS VARCHAR) = entry.falcc_key
LEFT JOIN outcomes AS o ON o.id = a.id
"""
DASHBOARD = """
SELECT date_trunc('month', applied_on) AS month, falcc_version,
    COUNT(*) AS loans,
    COUNT(bad) AS with_outcome,
    AVG(falcc_probability) FILTER (WHERE bad IS NOT NULL) AS predicted_rate,
    AVG(CAST(bad AS INTEGER)) AS outcome_rate
FROM monitored
WHERE falcc_prediction = 0
GROUP BY 1, 2
ORDER BY 1, 2
"""


@pytest.mark.parametrize("inputs", [True, False])
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_each_entry_is_judged_by_the_version_that_logged_it(request, engine, inputs):
    database = request.getfixturevalue(engine)
    first, second = applications(months=3), applications("2025-12", months=1, blind=True)
    rows = pd.concat([first[first.month < "2025-12"], second], ignore_index=True)
    rows = rows.assign(id=rows.index, applied_on=pd.to_datetime(rows.month).dt.date)
    loans = rows.dropna(subset="bad").astype({"bad": int})
    database.load("applicants", TYPES, {name: as_list(rows[name]) for name in TYPES})
    columns = {"id": as_list(loans.id), "bad": as_list(loans.bad)}
    database.load("outcomes", dict.fromkeys(columns, "INTEGER"), columns)
    database.run("CREATE VIEW early AS SELECT * FROM applicants WHERE applied_on < '2025-12-01'")
    for blind, table in [(False, "early"), (True, "applicants")]:
        falcc_db.deploy(database.conn, model(blind))
        falcc_db.log_decisions(database.conn, table, key="id", inputs=inputs, only_new=True)
    database.run(VIEW)

    asked = {"decision": "falcc_prediction", "outcome": "bad", "by": "applied_on"}
    asked |= {} if inputs else {"sensitive": "falcc_group"}
    found = falcc_db.audit(database.conn, "monitored", **asked)
    assert verdicts(found) == {"2025-10": "holds", "2025-11": "holds", "2025-12": "degraded"}
    months, expected = found.performance.dropna(subset="segment"), loans.groupby("month")
    aucs = [roc_auc_score(each.bad, each.falcc_probability) for _, each in expected]
    assert months.auc.tolist() == pytest.approx(aucs, abs=1e-3)
    assert months.expected_rate.tolist() == pytest.approx(expected.chance.mean().tolist(), rel=0.2)
    board = pd.DataFrame(database.rows(DASHBOARD))
    assert board[1].tolist() == [1, 1, 2]
    figures = months[["with_outcome", "predicted_rate", "outcome_rate"]].to_numpy()
    assert board[[3, 4, 5]].to_numpy(float) == pytest.approx(figures)
    assert figures[:, 1] == pytest.approx(expected.falcc_probability.mean().to_numpy())
