"""The manual covers the product. tests/engines/test_manual.py runs its examples."""

import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

import falcc_db
from docs.generated import PARTS
from falcc_db import limits
from falcc_db.cli import main
from falcc_db.files import writing
from falcc_db.options.declaring import declared
from falcc_exporters.errors import MAX_DEPTH
from tests.manual import LANGUAGES, NOT_RUN, PAGES, blocks, commands, missing_from, read
from tests.support import ROOT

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


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in read("README.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_block_is_of_a_kind_that_is_run_and_every_path_exists(page):
    assert {block.language for block in blocks(page)} <= LANGUAGES
    assert read(page).count("```") == 2 * len(blocks(page))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", read(page))
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []
    paths = re.findall(r"`((?:falcc_db|exporters|sql|tests|examples|\.ci)/[\w/.-]*)", read(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_few_blocks_are_not_run():
    assert sum(read(page).count(NOT_RUN) for page in PAGES) <= 2


@pytest.mark.parametrize("page", PAGES)
def test_the_benchmarks_that_are_named_have_those_flags(page):
    """They take too long to run, and some need packages that the tests do not."""
    typed = re.findall(r"`(python -m benchmarks[^`]*)`", read(page))
    typed += [each for b in blocks(page) if b.language == "sh" for each in commands(b.text)]
    for words in (shlex.split(each) for each in typed if each.startswith("python -m benchmarks")):
        module = ROOT / Path(*words[2].split("."))
        files = list(module.glob("*.py")) or [module.with_suffix(".py")]
        source = "".join(map(read, [*files, "benchmarks/common.py"]))
        assert [word for word in words if word[:2] == "--" and f'"{word}' not in source] == []


def test_the_reference_has_every_name_command_and_option():
    python, options, helps = (PARTS[part]() for part in ("python", "options", "commands"))
    assert set(re.findall(r"{py:(?:function|class|exception)} (\w+)", python)) == {
        *falcc_db.__all__
    }
    assert set(re.findall(r"^### falcc-db (\w+)", helps, re.M)) == set(main.commands)
    listed = set(re.findall(r"^\|`(\w+)`", options, re.M))
    assert listed == {*declared(falcc_db.train), *declared(falcc_db.audit)}


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("Impact: pass ...\nF gets\n 41.0% ... decision 1", None),
        ("Impact: fail", "Impact: fail"),
        ("F gets 47.0%", "F gets 47.0%"),
        ("decision 0", "decision 0"),
        ("F gets ...Impact", "Impact"),
    ],
)
def test_shown_output_may_differ_only_in_last_digits_and_omissions(shown, missing):
    assert missing_from("Impact: pass, as F gets 41.3% of decision 1", shown) == missing


def test_each_limit_is_stated_in_its_own_row():
    rows = re.findall(r"^\|([^|]+)\|([\d,]+)\|", read("docs/reference/limits.md"), re.M)
    assert {what: int(most.replace(",", "")) for what, most in rows} == LIMITS
    declared = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert not Counter(declared) - Counter(LIMITS.values())
