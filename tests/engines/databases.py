"""Each engine as its users meet it: how they make a table, call each form and run a script."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import falcc_db
from falcc_db.model.reasons import REASON_COLUMNS
from tests.engines.servers import SPARK_ENVIRONMENT, SPARK_SETTINGS, postgres_programs
from tests.sql.random_tables import ENUM, create, quoted
from tests.support import ADDED, DECIDED, as_list

ENGINES = ["duck", "postgres", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))]
"""Each names a fixture that gives an empty database."""
POSITION = "row_in_test"
EXPLAINED = ["falcc_prediction", *REASON_COLUMNS]


class Database:
    """`forms` gives, for each call form, the columns that it answers and its query."""

    def load(self, table, types, columns):
        """Make the table from DuckDB's types, and return it as a Python user would hold it."""
        numbered = {**columns, POSITION: range(len(next(iter(columns.values()))))}
        self.create(table, {**types, POSITION: "INTEGER"}, numbered)
        return pd.DataFrame({name: pd.Series(v, dtype=object) for name, v in columns.items()})

    def rows(self, sql):
        return self.conn.execute(sql).fetchall()

    def run(self, statement):
        self.conn.execute(statement)

    def assert_parity(self, model, table, frame):
        favorable = None if model.model_.baseline is None else model.model_.label.values[1]
        for columns, sql in self.forms(table, favorable):
            if columns != EXPLAINED or favorable is not None:
                assert_answers(self.rows(sql), columns, model, frame, sql)


def assert_answers(rows, columns, model, frame, form):
    """Each row is a position and then the columns."""
    if columns == EXPLAINED:
        expected = falcc_db.explain(model, frame, favorable=model.model_.label.values[1])
    else:
        expected = model.decide(frame)
    ordered = sorted(rows, key=lambda row: row[0])
    for position, column in enumerate(columns, start=1):
        assert [row[position] for row in ordered] == as_list(expected[column]), (column, form)


def texts_of(values):
    return [None if value is None else str(value) for value in values]


def selecting(columns):
    return f"SELECT {POSITION}, {', '.join(columns)}"


def standard_text(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self, conn):
        self.conn = conn

    def create(self, table, types, columns):
        create(self.conn, table, types, columns)

    def forms(self, table, favorable):
        explain = f"falcc_explain('{table}', favorable := {standard_text(favorable)})"
        return [
            (ADDED[:1], f"SELECT {POSITION}, falcc_predict(*) FROM {table}"),
            (DECIDED[-1:], f"SELECT {POSITION}, falcc_probability(*) FROM {table}"),
            (DECIDED, f"{selecting(DECIDED)} FROM falcc_score('{table}')"),
            (EXPLAINED, f"{selecting(EXPLAINED)} FROM {explain}"),
        ]

    def run_script(self, path):
        self.conn.execute(path.read_text(encoding="utf-8"))


class Postgres(Database):
    dialect = "postgres"
    TYPES = (
        ("TINYINT", "SMALLINT"),
        ("FLOAT", "REAL"),
        ("DOUBLE", "DOUBLE PRECISION"),
        ("VARCHAR COLLATE NOCASE", "TEXT COLLATE nocase"),
        (ENUM, "level"),
    )

    def __init__(self, conn, url):
        self.conn, self.url = conn, url
        conn.execute(f"CREATE TYPE level AS {ENUM}")
        conn.execute(
            "CREATE COLLATION nocase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )

    def create(self, table, types, columns):
        typed = (f"{quoted(n)} {dict(self.TYPES).get(types[n], types[n])}" for n in columns)
        self.conn.execute(f"CREATE TABLE {table} ({', '.join(typed)})")
        with self.conn.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in zip(*map(texts_of, columns.values()), strict=True):
                copy.write_row(row)

    def forms(self, table, favorable):
        self.conn.execute(f"DROP VIEW IF EXISTS viewed; CREATE VIEW viewed AS TABLE {table}")
        explain = f"falcc_explain(a, {standard_text(favorable)}::text)"
        return [
            (ADDED[:1], f"SELECT {POSITION}, falcc_predict(a) FROM {table} a"),
            (ADDED[:1], f"SELECT {POSITION}, falcc_predict(a) FROM viewed a"),
            (DECIDED[-1:], f"SELECT {POSITION}, falcc_probability(a) FROM {table} a"),
            (DECIDED, f"{selecting(DECIDED)} FROM {table} a, falcc_score(a)"),
            (EXPLAINED, f"{selecting(EXPLAINED)} FROM {table} a, {explain}"),
        ]

    def run_script(self, path):
        psql = [postgres_programs() / "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", path, self.url]
        subprocess.run(psql, check=True, stdout=subprocess.DEVNULL)


class Spark(Database):
    dialect = "spark"
    ROW = "to_variant_object(struct(*))"
    TYPES = (
        ("VARCHAR", "STRING"),
        ("VARCHAR COLLATE NOCASE", "STRING COLLATE UTF8_LCASE"),
        ("TIMESTAMP", "TIMESTAMP_NTZ"),
        (ENUM, "STRING"),
    )

    def __init__(self, spark):
        self.conn = spark

    def create(self, table, types, columns):
        texts = {
            f"c{n}": pa.array(texts_of(v), pa.string()) for n, v in enumerate(columns.values())
        }
        kinds = (dict(self.TYPES).get(types[name], types[name]) for name in columns)
        casts = (f"CAST({name} AS {kind})" for name, kind in zip(texts, kinds, strict=True))
        # The driver would score a table of constants itself, with no generated code.
        spread = self.conn.createDataFrame(pa.table(texts)).repartition(2)
        spread.selectExpr(*casts).toDF(*columns).createOrReplaceTempView(table)

    def run(self, statement):
        """The tables are temporary here, so a view of them must be too."""
        self.conn.sql(statement.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))

    def rows(self, sql):
        return [tuple(row) for row in self.conn.sql(sql).collect()]

    def forms(self, table, favorable):
        ((query,),) = self.rows("SELECT query FROM falcc_query")
        self.conn.sql(query, {"source": table}).createOrReplaceTempView("queried")
        text = "NULL" if favorable is None else f"decode(X'{favorable.encode().hex()}', 'UTF-8')"
        score, explain = f"falcc_score({self.ROW})", f"falcc_explain({self.ROW}, {text})"
        scored = f"SELECT {POSITION}, {score} s FROM {table}"
        return [
            (ADDED[:1], f"SELECT {POSITION}, falcc_predict({self.ROW}) FROM {table}"),
            (DECIDED[-1:], f"SELECT {POSITION}, falcc_probability({self.ROW}) FROM {table}"),
            (DECIDED, f"{selecting(DECIDED)} FROM (SELECT {POSITION}, s.* FROM ({scored}))"),
            (DECIDED, f"{selecting(DECIDED)} FROM queried"),
            (
                EXPLAINED,
                f"SELECT {POSITION}, s.* FROM (SELECT {POSITION}, {explain} s FROM {table})",
            ),
        ]


def spark_sql(folder, *scripts):
    """Run Spark's own client, on the database in the folder."""
    (folder / "all.sql").write_text("\n".join(scripts), encoding="utf-8")
    settings = (f"--conf={key}={value}" for key, value in SPARK_SETTINGS.items())
    client = Path(sys.executable).with_name("spark-sql")
    finished = subprocess.run(
        [client, "--master=local[1]", *settings, "-f", "all.sql"],
        cwd=folder,
        env={**os.environ, **SPARK_ENVIRONMENT, "LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr[-2000:]
