"""The docs' examples run, and the docs cover the product."""

import re

import pytest

from falcc_db import FalccClassifier, limits
from falcc_db.cli import main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "local bias"),
        ("docs/training.md", "accuracy_weight"),
        ("docs/versions.md", "Version 2 of falcc is serving"),
        ("docs/own-models.md", "is serving"),
    ],
)
def test_the_python_examples_run(page, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", read(page), re.DOTALL)), {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_command_option_and_limit_is_documented():
    assert all(f"docs/{page.name}" in read("README.md") for page in PAGES[1:])
    assert all(f"`falcc-db {name}" in read("docs/cli.md") for name in main.commands)
    assert all(f"|`{name}`|" in read("docs/training.md") for name in FalccClassifier().get_params())
    stated = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert [value for value in stated if f"{value:,}" not in read("docs/limits.md")] == []
