"""The falcc-db command."""

from importlib import import_module
from typing import Any

import click

from falcc_db.cli.stopping import stopping_cleanly
from falcc_db.errors import FalccError

COMMANDS = {
    "alternatives": ("alternatives", "Search for models that are fairer at a comparable cost."),
    "audit": ("audit", "Measure how any decisions treat groups. It needs no model."),
    "compare": ("compare", "Show whose decisions a new version would change."),
    "demo": ("demo", "Train on generated loans, deploy, and score in SQL."),
    "deploy": ("versions", "Make a version the one that falcc_predict serves."),
    "document": ("document", "Write one page that describes a version to a validator."),
    "predict": ("predict", "Score a table or file with the serving version."),
    "prune": ("versions", "Drop the functions of versions that no longer serve."),
    "query": ("query", "Print one plain SELECT that scores a table in any warehouse."),
    "rollback": ("versions", "Serve an earlier version again."),
    "sql": ("versions", "Print a deployment as a script."),
    "train": ("train", "Train on a table or file, and store a new version."),
    "uninstall": ("versions", "Remove a model's functions and tables."),
    "versions": ("versions", "List the stored versions, and check the serving one."),
    "view": ("compare", "Create a view of a table with its decisions."),
}
"""For each command, the module that defines it and its line in --help."""


class Commands(click.Group):
    """Imports a command only when it is run, and shows a user's error as one message."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from falcc_db.cli.command import Command

        return Command(getattr(import_module(f"{__name__}.{COMMANDS[cmd_name][0]}"), cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_cleanly():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (FalccError, OSError) as error:
            from falcc_db.display import printable

            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error


@click.group(
    cls=Commands,
    # Click takes the names from these placeholders, to complete a command or suggest one.
    commands=[click.Command(name) for name in COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="falcc-db")
def main() -> None:
    """Train a locally fair classifier, and score it in plain SQL.

    Start with `falcc-db demo`.
    """
