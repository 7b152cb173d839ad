"""The falcc-db command."""

import click

from falcc_db.cli import audit, demo, predict, train, versions
from falcc_db.cli.terminal import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="falcc-db")
def main() -> None:
    """Train a locally fair classifier, and score it in plain SQL.

    Start with `falcc-db demo`.
    """


for command in (
    demo.demo,
    train.train,
    versions.deploy,
    versions.versions,
    versions.rollback,
    versions.sql,
    predict.predict,
    audit.audit,
    audit.compare,
    audit.view,
):
    main.add_command(command)
