"""An option is declared once, and its flag may come from a TOML file."""

import inspect
import shlex
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import click
import duckdb
import pytest
from click.testing import CliRunner
from pydantic import Field
from sklearn.base import clone

import falcc_db
from docs.generated import table_of
from falcc_db import FalccClassifier, OptionError
from falcc_db.cli import main
from falcc_db.cli.command import Command
from falcc_db.cli.flags import flags_of
from falcc_db.datasets import make_loans
from falcc_db.engines.duckdb.monitoring import refusing_macro
from falcc_db.options.audit import AuditOptions
from falcc_db.options.declaring import Option, checked, declared, takes
from falcc_db.options.kinds import by_column, numbers
from falcc_db.training.options import Options
from tests.audit.building import serve_all
from tests.support import ROOT, loan_model


def run(command, exit_code=0, program=main):
    result = CliRunner().invoke(program, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_one_declaration_gives_a_keyword_a_check_a_flag_and_a_line_in_the_docs():
    @dataclass
    class Declared:
        patience: Annotated[int, Field(ge=1), Option("How long to wait.")] = 3
        spans: Annotated[
            dict[str, tuple[float, float]] | None,
            Option("Each column's span.", "COL=N,N", parse=by_column(numbers)),
        ] = None

    @takes(Declared)
    def wait(**options):
        return Declared(**checked(Declared, options))

    @Command
    @click.command()
    @flags_of(wait)
    def command(**options):
        click.echo(wait(**options) == Declared(5, {"a=b": (0, 1.5)}))

    assert str(inspect.signature(wait)) == "(*, patience=3, spans=None)"
    assert "patience: How long to wait." in wait.__doc__
    assert wait() == Declared(3)
    with pytest.raises(OptionError, match=r"patience=0 is not valid.*greater than or equal to 1"):
        wait(patience=0)
    with pytest.raises(OptionError, match=r"no option patients\. Did you mean patience"):
        wait(patients=2)
    assert "How long to wait.  [default: 3]" in run("--help", program=command).output
    assert run("--patience 5 --spans a=b=0,1.5", program=command).output == "True\n"
    assert "Write it as COL=N,N" in run("--spans 0,1", 2, command).stderr
    assert "|`patience`|`3`|How long to wait.|" in table_of(declared(wait))


@pytest.mark.parametrize(
    ("name", "holder"),
    [("train", Options), ("audit", AuditOptions), ("compare", None), ("alternatives", None)],
)
def test_each_public_function_and_its_command_take_the_declared_options(name, holder):
    function = getattr(falcc_db, name)
    options = set(declared(function))
    assert options >= {"decimal", "text", *(declared(holder) if holder else ["favorable"])}
    assert options <= set(inspect.signature(function).parameters)
    assert options <= {flag.name for flag in main.get_command(None, name).params}


def test_the_classifier_takes_the_declared_options_and_keeps_them_as_given():
    defaults = {name: option.default for name, option in declared(Options).items()}
    assert FalccClassifier().get_params() == defaults
    assert list(inspect.signature(FalccClassifier).parameters) == list(defaults)
    assert "blind: Never read" in FalccClassifier.__doc__
    copy = clone(FalccClassifier("sex", exclude="id")).set_params(blind=True)
    assert repr(copy) == "FalccClassifier(blind=True, exclude='id', sensitive='sex')"


def test_the_stand_in_for_a_macro_takes_every_parameter_of_the_audit(conn):
    conn.execute(refusing_macro("stand_in", "Too large."))
    named = [f"\"{name}\" := 'x'" for name, each in declared(AuditOptions).items() if each.in_sql]
    assert "\"by\" := 'x'" in named
    with pytest.raises(duckdb.Error, match="Too large"):
        conn.execute(f"FROM stand_in('t', {', '.join(named)})").fetchall()


def test_help_starts_with_what_a_newcomer_needs():
    first = run("train --help").output.partition("Start with these:")[2].partition("\n\n")[0]
    flags = [line.split()[0] for line in first.splitlines() if line.startswith("  -")]
    assert flags[:4] == ["--db", "--label", "--sensitive", "--favorable"]
    assert len(flags) <= 8


@pytest.fixture
def configured(monkeypatch):
    """Run train with a TOML file, and give the options that would be trained with."""

    def fit_table(classifier, table):
        found.options = classifier.checked_options()
        raise OptionError("Enough.")

    def train(config, flags=""):
        Path("falcc.toml").write_text(config, encoding="utf-8-sig", newline="\r\n")
        assert "Enough." in run(f"train loans.csv {flags} --config falcc.toml", 1).stderr
        return found.options

    found = SimpleNamespace()
    make_loans(100).assign(age=range(100)).to_csv("loans.csv", index=False)
    monkeypatch.setattr(FalccClassifier, "fit_table", fit_table)
    return train


def test_the_file_in_the_docs_gives_its_options_and_flags_win(configured):
    page = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
    config = page.partition("```toml\n")[2].partition("```")[0]
    options = configured(config)
    assert (options.sensitive, options.blind, options.favorable) == (["sex", "race"], True, "true")
    assert options.monotone == {"income": 1, "debt_ratio": -1}
    options = configured(config, "--no-blind --sensitive race --monotone age=1")
    assert (options.sensitive, options.blind, options.monotone) == (["race"], False, {"age": 1})


@pytest.mark.thorough
def test_a_table_wins_over_the_top_level_and_values_may_be_written_as_flags_are(configured):
    options = configured(
        'db = "a.duckdb"\nlabel = "approved"\nsensitive = "sex"\nby = "area"\n[train]\n'
        'sensitive = "age"\nbands = ["age=40,62"]\nn-regions = 3\nmax_rate_shift = "none"\n'
    )
    assert (options.sensitive, options.bands) == (["age"], {"age": [40, 62]})
    assert (options.n_regions, options.max_rate_shift) == (3, None)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("sensitiv = 'sex'", "no option sensitiv in falcc.toml. Did you mean sensitive?"),
        ("[audit]\nlabel = 'a'", "no option label in [audit] of falcc.toml"),
        ("[audti]\nby = 'a'", "no option audti in falcc.toml. Did you mean audit?"),
        ("decision = approved", "falcc.toml is not TOML"),
        ("decision = ['a', 'b']", "decision in falcc.toml cannot be ['a', 'b']"),
        ("decision = 'a'\nthreshold = 80", "between 0 and 1"),
    ],
)
def test_a_wrong_file_gets_one_message(config, message):
    Path("falcc.toml").write_text(config)
    assert message in run("audit loans.csv --config falcc.toml", 1).stderr


@pytest.mark.thorough
def test_keys_that_are_meant_for_other_runs_do_no_harm():
    with duckdb.connect("loans.duckdb") as conn:
        conn.from_df(make_loans(50)).create("t")
        serve_all(conn, loan_model())
    Path("falcc.toml").write_text("db = 'loans.duckdb'\nfavorable = true\nkey = 'id'\nsheet = 'A'")
    assert len(run("predict t --config falcc.toml").stdout.splitlines()) == 51
    assert "on 50 rows of t" in run("audit t --config falcc.toml").stdout
    assert "no effect" in run("audit t --config falcc.toml --sheet B", 1).stderr


@pytest.mark.thorough
def test_a_dry_run_shows_roles_and_problems_and_writes_nothing(tmp_path):
    loans = make_loans(300)
    loans.assign(rate=loans.income.where(loans.approved)).to_csv("loans.csv", index=False)
    command = "train loans.csv --label approved --sensitive sex --dry-run"
    printed = run(f"{command} --exclude rate --db new.duckdb").stdout
    roles = dict(line.split()[:2] for line in printed.partition("\n\n")[0].splitlines()[1:])
    assert roles.items() >= {"id": "identifier", "sex": "sensitive", "income": "feature"}.items()
    assert printed == f"{falcc_db.dry_run(loans, label='approved', sensitive='sex')}\n"
    assert "rate" in run(command, 1).stdout.partition("Problem: ")[2]
    assert "--db" in run(command.removesuffix("--dry-run"), 2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["loans.csv"]
