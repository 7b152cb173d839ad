"""A lender goes through a year, on generated loans: python examples/loans.py FOLDER [URL]

It leaves the audits, the models' documents and the notices in FOLDER. The database is the
PostgreSQL one at URL, or else loans.duckdb in FOLDER, which the other examples read.
"""

import sys
import tomllib
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import falcc_db
from falcc_db.datasets import make_loans

options = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
folder, url = Path(sys.argv[1]), sys.argv[2:]
folder.mkdir()
random = np.random.default_rng(7)


def repays(people, hardship=0):
    means = 3 * np.log(people.income / 40_000) - 7 * (people.debt_ratio - 0.35) - hardship
    return means + 0.2 * (people.years_employed.fillna(6) - 6) > random.logistic(size=len(people))


# Past applicants, with today's decisions, which are harder on women, and whether they repaid.
history = make_loans(8_000, seed=0)
history["approved"] &= (history.sex == "M") | (random.random(len(history)) < 0.65)
history["repaid"] = repays(history)

# The coming year's applicants earn a little less. From May on, drivers and the self-employed fall
# on hard times. A default is known within two months, and a repayment only after three.
year = make_loans(18_000, seed=1).drop(columns="approved")
year["income"] = (0.85 * year.income).round(2)
year["applied_on"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(year.id % 365, "D")
is_hit = year.job.isin(["driver", "self-employed"]) & (year.applied_on >= "2025-05-01")
fates = year[["id"]].assign(repaid=repays(year, hardship=2.5 * is_hit))
waits = np.where(fates.repaid, 90, random.integers(20, 60, len(year)))
known_on = year.applied_on + pd.to_timedelta(waits, "D")

PERSON = """id INTEGER, sex TEXT, race TEXT, area TEXT, job TEXT,
    income FLOAT8, debt_ratio FLOAT8, years_employed FLOAT8"""
TABLES = f"""
    CREATE TABLE history ({PERSON}, approved BOOLEAN, repaid BOOLEAN);
    CREATE TABLE applicants ({PERSON}, applied_on TIMESTAMP);
    CREATE TABLE outcomes (id INTEGER, repaid BOOLEAN);
"""
# Entries with no outcome stay, since they show which months are still open.
MONITORED = """
    CREATE OR REPLACE VIEW monitored AS
    SELECT entry.*, a.race, a.applied_on, o.repaid
    FROM falcc_decisions AS entry
    JOIN applicants AS a ON CAST(a.id AS VARCHAR) = entry.falcc_key
    LEFT JOIN outcomes AS o ON o.id = a.id
"""
PERIOD = """
    CREATE VIEW {name} AS
    SELECT id, sex, race, area, job, income, debt_ratio, years_employed,
        repaid IS NOT NULL AS approved, repaid
    FROM applicants LEFT JOIN outcomes USING (id)
    WHERE applied_on >= DATE '{start}' AND applied_on < DATE '{end}'
"""


def connect():
    if not url:
        return duckdb.connect(folder / "loans.duckdb")
    import psycopg

    return psycopg.connect(url[0], autocommit=True)


def append(table, rows):
    if not url:
        conn.from_df(rows).insert_into(table)
        return
    with conn.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
        copy.write(rows.to_csv(index=False, header=False))


def query(sql):
    cursor = conn.execute(sql)
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


with connect() as conn:
    conn.execute(TABLES)
    append("history", history)

    # 1. Audit today's decisions. This needs no model.
    today = falcc_db.audit(conn, "history", decision="approved", sensitive="sex", favorable=True)
    today.save_html(folder / "today.html")
    print(today, end="\n\n")

    # 2. Train a model, and search for fairer ones than today's decisions at their approval rate.
    print(falcc_db.train(conn, "history", **options["train"]).summary_, end="\n\n")
    found = falcc_db.alternatives(conn, "history", incumbent="approved")
    print(found[["alternative", "impact_ratio", "cost", "verdict"]].to_string(), end="\n\n")

    # 3. Write the document for the validator, and deploy once they have signed it off.
    falcc_db.document(conn, folder / "model.html", **options["document"])
    print(falcc_db.deploy(conn), end="\n\n")

    start = pd.Timestamp("2025-01-01")
    for end in pd.to_datetime(["2025-06-01", "2026-01-01"]):
        # 4. Decide on the new applicants, and log each decision with its inputs.
        append("applicants", year[year.applied_on.between(start, end, inclusive="left")])
        logged = falcc_db.log_decisions(conn, "applicants", key="id", inputs=True, only_new=True)
        print(f"Logged {logged:,} decisions before {end:%Y-%m-%d}.")

        # 5. Outcomes arrive late, and only for the loans that were made.
        loans = query("SELECT falcc_key FROM falcc_decisions WHERE falcc_prediction").falcc_key
        has_arrived = known_on.between(start, end, inclusive="left")
        append("outcomes", fates[has_arrived & fates.id.isin(loans.astype(int))])

        # 6. Check the log month by month. Each entry is judged by its own probability.
        conn.execute(MONITORED)
        check = falcc_db.audit(conn, "monitored", **options["audit"])
        check.save_html(folder / f"check-{end:%Y-%m}.html")
        print(check, end="\n\n")
        start = end

    # 7. Write each declined applicant's notice from the log.
    query("""
        SELECT falcc_key AS applicant, falcc_decided_at, falcc_version,
            falcc_wording_1, falcc_wording_2, falcc_wording_3, falcc_wording_4
        FROM falcc_decisions
        WHERE NOT falcc_prediction
    """).to_csv(folder / "notices.csv", index=False)

    if check.is_degraded:
        # 8. Train a challenger with the same options on the months since the decay began, and
        # compare the two on a later month whose outcomes are complete.
        months = check.performance.dropna(subset="segment")
        since = months.segment[months.verdict == "degraded"].min()
        conn.execute(PERIOD.format(name="recent", start=f"{since}-01", end="2025-09-01"))
        conn.execute(PERIOD.format(name="latest", start="2025-09-01", end="2025-10-01"))
        print(falcc_db.train(conn, "recent", like=1).summary_, end="\n\n")
        print(falcc_db.compare(conn, "latest", **options["compare"]), end="\n\n")

        # 9. Promote it. Deploying would stop if it had lost one of the first version's promises.
        falcc_db.document(conn, folder / "challenger.html", **options["document"])
        print(falcc_db.deploy(conn))

    if not url:
        falcc_db.create_view(conn, "applicants", "applicants_scored")
