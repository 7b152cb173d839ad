"""A lender goes the whole way, on generated loans: python examples/loans.py FOLDER

It leaves two audits, the model's document and the notices in FOLDER, with loans.duckdb, which the
other examples read.
"""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import falcc_db
from falcc_db.datasets import make_loans

REASONS = {
    "R1": {
        "columns": ["debt_ratio"],
        "wording": "Debt in relation to income",
        "high": "Your debt is high in relation to your income",
    },
    "R2": {"columns": ["income"], "wording": "Income", "low": "Your income is too low"},
    "R3": {
        "columns": ["job", "years_employed"],
        "wording": "Kind & length of employment",
        "low": "Your time in employment is short",
    },
    "R4": {"columns": ["area"], "wording": "Place of residence"},
}

folder = Path(sys.argv[1])
folder.mkdir()

# Past applicants, with today's decisions, which are harder on women, and whether they repaid.
random = np.random.default_rng(7)
history = make_loans(8_000, seed=0)
history["approved"] &= (history.sex == "M") | (random.random(len(history)) < 0.65)
means = 3 * np.log(history.income / 40_000) - 7 * (history.debt_ratio - 0.35)
history["repaid"] = means + 0.2 * (history.years_employed.fillna(6) - 6) > random.logistic(
    size=len(history)
)
history.to_csv(folder / "history.csv", index=False)

# The next quarter's applicants, who earn a little less.
applicants = make_loans(6_000, seed=1).drop(columns="approved")
applicants["income"] = (0.85 * applicants.income).round(2)
applicants["applied_on"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(applicants.id % 90, "D")
applicants.to_csv(folder / "applicants.csv", index=False)

with duckdb.connect(folder / "loans.duckdb") as conn:
    for table in ("history", "applicants"):
        conn.read_csv(folder / f"{table}.csv", sample_size=-1).create(table)

    # 1. Audit today's decisions. This needs no model.
    today = falcc_db.audit(conn, "history", decision="approved", sensitive="sex", favorable=True)
    today.save_html(folder / "today.html")
    print(today, end="\n\n")

    # 2. Train a model that never reads sex when it decides. A bad loan costs twice what a lost
    # customer does, and neither more income nor less debt may count against anyone.
    model = falcc_db.train(
        conn,
        "history",
        label="repaid",
        sensitive="sex",
        favorable=True,
        exclude=["id", "race", "approved"],
        blind=True,
        cost_ratio=2,
        monotone={"income": 1, "debt_ratio": -1},
        reasons=REASONS,
    )
    print(model.summary_, end="\n\n")

    # 3. Search for models that are fairer than today's decisions, at the same approval rate.
    found = falcc_db.alternatives(conn, "history", incumbent="approved")
    print(found[["alternative", "impact_ratio", "cost", "verdict"]].to_string(), end="\n\n")

    # 4. Write the document for the validator, and deploy once they have signed it off.
    falcc_db.document(
        conn,
        folder / "model.html",
        purpose="Decides on personal loans of < 20,000 & no collateral.",
        owner="Credit Risk <risk@example.com>",
        data="Generated applications, with whether each loan was or would have been repaid.",
    )
    print(falcc_db.deploy(conn))

    # 5. Decide, and log each decision with its inputs.
    logged = falcc_db.log_decisions(conn, "applicants", key="id", inputs=True)
    print(f"Logged {logged:,} decisions.", end="\n\n")

    # 6. Write each declined applicant's notice from the log.
    conn.sql("""
        SELECT falcc_key AS applicant, falcc_decided_at, falcc_version, COLUMNS('falcc_wording_.')
        FROM falcc_decisions
        WHERE NOT falcc_prediction
    """).df().to_csv(folder / "notices.csv", index=False)

    # 7. Monitor month by month, also by a column that the model never saw.
    quarter = falcc_db.audit(conn, "applicants", sensitive=["sex", "race"], by="applied_on")
    quarter.save_html(folder / "quarter.html")
    print(quarter)

    falcc_db.create_view(conn, "applicants", "applicants_scored")
