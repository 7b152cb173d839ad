"""falcc-db demo"""

import os
import shlex
import sys
from pathlib import Path

import click
import pandas as pd

import falcc_db
from falcc_db.atomic import replacing
from falcc_db.cli.terminal import echo_table, showing_progress
from falcc_db.datasets import make_loans
from falcc_db.engines.duckdb.engine import open_file
from falcc_db.engines.urls import local_file

HISTORY, APPLICANTS = 20_000, 5_000
FIRST_AUDIT = "--decision approved --favorable true --sensitive sex --html report.html"
HEADLINE = (
    "SELECT id, sex, income, debt_ratio, falcc_predict(*) AS approved FROM applicants LIMIT 5"
)
RATES = """
SELECT
    coalesce(area, 'overall') AS area,
    format('{:.0f}%', 100 * avg(approved::INT) FILTER (sex = 'F')) AS "women, before",
    format('{:.0f}%', 100 * avg(approved::INT) FILTER (sex = 'M')) AS "men, before",
    format('{:.0f}%', 100 * avg(decision::INT) FILTER (sex = 'F')) AS "women, after",
    format('{:.0f}%', 100 * avg(decision::INT) FILTER (sex = 'M')) AS "men, after"
FROM (SELECT area, sex, approved, falcc_predict(*) AS decision FROM history)
GROUP BY ROLLUP (area)
ORDER BY 1 ASC
"""


@click.command()
@click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The database to create.  [default: demo.duckdb, or the next free name]",
)
def demo(db: Path | None) -> None:
    """Train on generated loans, deploy, and score in SQL.

    It leaves a database with the tables history, applicants and outcomes, and the model. Beside it,
    a CSV file of the same name holds the past decisions, for a first audit.
    """
    number = 1
    while db is None:
        free = Path("demo.duckdb" if number == 1 else f"demo-{number}.duckdb")
        is_taken = free.exists() or free.with_suffix(".csv").exists()
        db, number = None if is_taken else free, number + 1
    csv = local_file(db).with_suffix(".csv")
    for path in filter(Path.exists, [local_file(db), csv]):
        raise click.ClickException(f"{path} exists, and the demo replaces no file. Name another.")
    loans = make_loans(HISTORY + APPLICANTS)
    history, later = loans[:HISTORY], loans[HISTORY:]
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(later.id % 90, "D")
    tables = {
        "history": history,
        "applicants": later.drop(columns="approved").assign(applied_on=days.dt.date),
        "outcomes": later[["id"]].assign(repaid=later.approved),
    }
    with replacing(db) as scratch, open_file(str(scratch), read_only=False) as conn:
        for name, rows in tables.items():
            conn.from_df(rows).create(name)
        with showing_progress():
            model = falcc_db.train(
                conn,
                "history",
                label="approved",
                sensitive="sex",
                exclude=["id", "race"],
                favorable=True,
            )
            deployment = falcc_db.deploy(conn)
        click.echo(f"\n{model.summary_}\n\n{deployment}\n\n{HEADLINE}\n")
        echo_table(conn.sql(HEADLINE).df())
        click.echo("\nApproval rates. The past decisions look fair overall, and are not:\n")
        echo_table(conn.sql(RATES).df())
    history.to_csv(csv, index=False, mode="x")
    click.echo(
        f"\nOpen {db} in any DuckDB client, or audit the past decisions:\n"
        f"  {shlex.join([sys.argv[0], 'audit', os.path.relpath(csv)])} {FIRST_AUDIT}"
    )
