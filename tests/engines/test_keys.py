"""One value is one key in the log, and different identifiers stay apart, on every engine."""

import re

import pytest

import falcc_db
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.engines.lookup import engine_for
from tests.audit.building import people
from tests.engines.cases import PEOPLE_TYPES, by_debt
from tests.support import ROOT

NOON = "2026-03-01 12:00:00.25+00"
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
ZONED = "TIMESTAMP WITH TIME ZONE"
KEPT = ["007", "007.0", "1.10", "17.", "1e5", "12E3", "a b", "Ab", "9" * 50, "2026-02-30 00:00:00Z"]
KEYS = [
    *(("17", kind, "17") for kind in ("INTEGER", "DOUBLE", "FLOAT", "DECIMAL(9,2)")),
    *((text, "VARCHAR", "17") for text in ("17.0", "17.00", "17 ", "\t17\n", "17.0\u00a0")),
    *(("17.5", kind, "17.5") for kind in ("DOUBLE", "DECIMAL(9,3)")),
    *(("100", kind, "100") for kind in ("INTEGER", "DOUBLE", "DECIMAL(9,2)")),
    ("12345678", "DOUBLE", "12345678"),
    ("2e16", "DOUBLE", "20000000000000000"),
    ("9007199254740993.0", "VARCHAR", "9007199254740993"),
    ("9007199254740993", "DECIMAL(30,2)", "9007199254740993"),
    ("2026-03-01 07:00:00.25-05:00", ZONED, NOON),
    ("2026-03-01T17:30:00.250+05:30", "VARCHAR", NOON),
    ("2026-03-01T12:00:00.25Z", "VARCHAR", NOON),
    ("2026-03-01 12:00:00", "TIMESTAMP", "2026-03-01 12:00:00"),
    ("2026-03-01T12:00:00.000", "VARCHAR", "2026-03-01 12:00:00"),
    ("2026-03-01", "DATE", "2026-03-01"),
    (UUID.upper(), "VARCHAR", UUID),
    *((text, "VARCHAR", text) for text in KEPT),
]


def run(database, statement):
    (database.conn.sql if database.dialect == "spark" else database.conn.execute)(statement)


def erase(database, key):
    """Follow the manual."""
    guide = "spark.md" if database.dialect == "spark" else "logging.md"
    page = (ROOT / "docs" / "guides" / guide).read_text(encoding="utf-8")
    recipes = re.findall(r"(?s)```sql\n(.*?);\n```", page.partition("## Erasing a person")[2])
    for statement in recipes[0].split(";"):
        run(database, statement.replace("'17'", f"'{key}'"))


def test_each_value_has_one_spelling_in_any_session(database):
    engine = engine_for(database.conn)
    book, typed = Registry(engine, Names()).deployer.log, engine.dialect.typed
    book.provide({"falcc_key": "VARCHAR", "falcc_batch": "INTEGER"})
    run(database, "SET TIME ZONE 'Asia/Kolkata'")
    if database.dialect == "postgres":
        run(database, "SET DateStyle = 'German'")
    keys = (book.keys(typed(text, kind), kind)["falcc_key"] for text, kind, _ in KEYS)
    (found,) = database.rows(f"SELECT {', '.join(keys)}")
    assert list(found) == [key for *_, key in KEYS]


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_keys_are_compared_by_value_within_a_batch_and_with_stored_entries(engine, request):
    database = request.getfixturevalue(engine)
    falcc_db.deploy(database.conn, by_debt())

    def log(*keys, kind="VARCHAR"):
        database.run("DROP TABLE IF EXISTS t")
        columns = people(1).loc[[0] * len(keys)].assign(k=keys).to_dict("list")
        database.create("t", PEOPLE_TYPES | {"k": kind}, columns)
        return falcc_db.log_decisions(database.conn, "t", key="k")

    assert log("7", "007", "1.1", "1.10", "17.50") == 5
    assert log("7.0", " 007", kind="VARCHAR COLLATE NOCASE") == 0
    # Format 2 stored such a decimal as it was written.
    assert log("17.5", kind="DECIMAL(9,2)") == 0
    with pytest.raises(falcc_db.DataError, match="The key is '17' in 2 of"):
        log("17", "17.0")
    with pytest.raises(falcc_db.DataError, match="The key is missing in 1 of"):
        log("17", " ")
    erase(database, "7")
    assert sorted(database.rows("SELECT falcc_key FROM falcc_decisions")) == [
        (key,) for key in ("007", "1.1", "1.10", "17.50")
    ]
