"""What a release stored opens in every later one. The files beside this are never regenerated."""

import json
import random

import duckdb
import pytest

import falcc_db
from falcc_db import DataError, ModelFileError
from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb.script import script
from falcc_db.model.migrations import FORMAT
from falcc_db.model.record import with_checksum
from tests.formats.pinned import FORMATS, MODELS, answers_of, path_of, unpacked
from tests.support import as_list, assert_parity

STORED = json.loads(path_of(1, "default.json").read_text(encoding="utf-8"))
SQL_AS_TYPE = json.dumps(STORED).replace("BOOLEAN", "INT); DROP TABLE applicants; --")
ODD_VALUES = [
    None,
    -1,
    0,
    7,
    10**30,
    1e308,
    -0.0,
    "",
    "x'); DROP TABLE applicants; --",
    [],
    {},
    True,
]


@pytest.fixture
def database(tmp_path, number):
    path = tmp_path / "loans.duckdb"
    path.write_bytes(unpacked(number, "loans.duckdb.gz"))
    with duckdb.connect(path) as conn:
        yield conn


@pytest.mark.parametrize(("number", "name"), MODELS)
def test_a_model_file_decides_as_it_did(database, number, name):
    model, rows = falcc_db.load(path_of(number, f"{name}.json")), database.table("applicants").df()
    found = model.decide(rows).assign(**falcc_db.explain(model, rows, favorable=True))
    expected = answers_of(number, name)
    assert {column: as_list(found[column]) for column in expected} == expected
    falcc_db.deploy(database, model, name="again")
    assert_parity(database, model, "applicants", rows, name="again")


@pytest.mark.parametrize("number", [1])
def test_a_model_in_format_1_gives_its_reasons_but_calls_no_number_high_or_low(database):
    model, rows = falcc_db.load_version(database), database.table("applicants").df()
    query = "SELECT falcc_reason_1 FROM falcc_explain('applicants', favorable := true) ORDER BY id"
    found = falcc_db.explain(model, rows, favorable=True)
    assert as_list(found.falcc_reason_1) == [reason for (reason,) in database.sql(query).fetchall()]
    assert found.falcc_wording_1.nunique() > 1
    assert not found.falcc_direction_1.isin(["high", "low"]).any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(STORED | {"format": FORMAT + 1}), f"format {FORMAT + 1}.*Upgrade falcc_db"),
        (json.dumps(STORED)[:-50], "damaged.*Restore it from a copy"),
        ("", "damaged"),
        ("[" * 100_000, "damaged"),
        ('{"hello": 1}', "not a falcc_db model"),
        (json.dumps(with_checksum(json.loads(SQL_AS_TYPE))), "damaged"),
    ],
    ids=["newer", "cut short", "empty", "too deep", "other JSON", "SQL as a type"],
)
def test_a_file_that_cannot_be_read_says_what_to_do(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(ModelFileError, match=message):
        falcc_db.load(tmp_path / "model.json")


def damaged(number, seed):
    """The stored model with one part, found by a random walk, dropped, repeated or replaced."""
    chance, stored = random.Random(seed), json.loads(path_of(number, "default.json").read_bytes())
    parent, key = stored, "model"
    while isinstance(parent[key], dict | list) and parent[key] and chance.random() < 0.93:
        parent = parent[key]
        key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    if chance.random() < 0.2:
        del parent[key]
    elif isinstance(parent, list) and chance.random() < 0.2:
        parent.append(parent[key])
    else:
        parent[key] = chance.choice(ODD_VALUES)
    return json.dumps(stored)


@pytest.mark.parametrize("number", FORMATS)
def test_a_damaged_file_is_refused_and_never_decides_differently(tmp_path, number):
    refused, intact = 0, falcc_db.load(path_of(number, "default.json")).model_
    for seed in range(300):
        (tmp_path / "model.json").write_text(damaged(number, seed))
        try:
            model = falcc_db.load(tmp_path / "model.json")
        except ModelFileError:
            refused += 1
        else:
            assert model.model_ == intact
    assert refused > 250


@pytest.mark.thorough
@pytest.mark.parametrize("number", FORMATS)
def test_a_forged_file_gives_its_own_answers_or_one_of_our_errors(database, tmp_path, number):
    """Its checksum is right, so it is only checked for sense. If it loads, SQL must agree."""
    rows, seen = (
        database.table("applicants").df(),
        {falcc_db.load(path_of(number, "default.json")).model_},
    )
    for seed in range(50):
        stored = json.loads(damaged(number, seed))
        (tmp_path / "model.json").write_text(json.dumps(with_checksum(stored)))
        try:
            model = falcc_db.load(tmp_path / "model.json")
            model.decide(rows)
        except (ModelFileError, DataError):
            continue
        if model.model_ not in seen:
            seen.add(model.model_)
            database.execute(script(model.model_, Names("forged"), version=1))
            assert_parity(database, model, "applicants", rows, name="forged")
    assert len(seen) > 2
    assert len(database.table("applicants")) == len(rows)
