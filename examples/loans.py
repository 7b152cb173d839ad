"""From a raw file to an audit, on generated loans: python examples/loans.py FOLDER

It leaves two reports in FOLDER, and loans.duckdb, which the other examples read.
"""

import sys
from pathlib import Path

import duckdb

import falcc_db
from falcc_db.datasets import make_loans

folder = Path(sys.argv[1])
folder.mkdir()

# The raw files: past decisions, and this month's applicants, who earn a little less.
make_loans(12_000, seed=0).to_csv(folder / "history.csv", index=False)
applicants = make_loans(6_000, seed=1).drop(columns="approved")
applicants["income"] = (0.85 * applicants.income).round(2)
applicants.to_csv(folder / "applicants.csv", index=False)

with duckdb.connect(folder / "loans.duckdb") as conn:
    for table in ("history", "applicants"):
        conn.read_csv(folder / f"{table}.csv", sample_size=-1).create(table)

    model = falcc_db.train(
        conn, "history", label="approved", sensitive="sex", exclude=["id", "race"], favorable=True
    )
    print(model.summary_, end="\n\n")

    # The past decisions look even overall, and are not within the model's regions.
    before = falcc_db.audit(conn, "history", decision="approved")
    before.save_html(folder / "before.html")
    print(before, end="\n\n")

    # A version can be audited before it serves, and by a column that it never saw.
    after = falcc_db.audit(conn, "applicants", sensitive=["sex", "race"])
    after.save_html(folder / "after.html")
    print(after, end="\n\n")

    print(falcc_db.deploy(conn))
    conn.sql("""
        SELECT id, falcc_reason_1, falcc_reason_2, falcc_reason_3
        FROM falcc_explain('applicants')
        WHERE NOT falcc_prediction
        LIMIT 5
    """).show()

    falcc_db.create_view(conn, "applicants", "applicants_scored")
