"""The docs' examples run, and the docs cover the product."""

import re
from collections import Counter

import pytest

from falcc_db import limits
from falcc_db.cli import main
from falcc_db.files import writing
from falcc_exporters.errors import MAX_DEPTH
from tests.reference import with_tables
from tests.support import ROOT, sweep

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LIMITS = {
    "Columns to learn from": limits.MAX_COLUMNS,
    "Categories with ten people, in one column": limits.MAX_CATEGORIES,
    "Values in one sensitive column": limits.MAX_SENSITIVE_VALUES,
    "Assessed groups": limits.MAX_GROUPS,
    "Possible combinations of sensitive values": limits.MAX_COMBINATIONS,
    "Regions": limits.MAX_REGIONS,
    "Segments of an audit": limits.MAX_SEGMENTS,
    "Levels in a tree": MAX_DEPTH,
    "Splits in all trees of a model": limits.MAX_SPLITS,
    "Bytes of SQL in a deployment": limits.MAX_SQL_BYTES,
    "Bytes in a stored model": limits.MAX_MODEL_BYTES,
    "Rows in an xlsx output": writing.SHEET_ROWS,
    "Columns in an xlsx output": writing.SHEET_COLUMNS,
    "Characters in a cell of an xlsx output": writing.CELL_CHARACTERS,
}


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "printed"),
    sweep(
        [
            ("README.md", "local bias"),
            ("docs/training.md", "local bias"),
            ("docs/operating-point.md", "held_out_approval_rate"),
            ("docs/versions.md", "Version 2 of falcc is serving"),
            ("docs/own-models.md", "is serving"),
            ("docs/query.md", "\n0 rows differ from Python"),
        ],
        quick=[0],
    ),
)
def test_the_python_examples_run(page, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", read(page), re.DOTALL)), {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_command_and_option_is_documented():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read("README.md")] == []
    assert set(main.commands) <= set(re.findall(r"`falcc-db ([\w-]+)", read("docs/cli.md")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_of_options_are_those_that_are_declared(page):
    text = page.read_text(encoding="utf-8")
    assert text == with_tables(text), "Run python -m tests.reference"


def test_each_limit_is_stated_in_its_own_row():
    rows = re.findall(r"^\|([^|]+)\|([\d,]+)\|", read("docs/limits.md"), re.MULTILINE)
    assert {what: int(most.replace(",", "")) for what, most in rows} == LIMITS
    declared = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert not Counter(declared) - Counter(LIMITS.values())
