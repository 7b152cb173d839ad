"""falcc-db predict"""

from typing import TextIO

import click

from falcc_db.cli.connection import connected, db_option, name_option
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry


@click.command()
@click.argument("source")
@db_option
@name_option
@click.option("--output", type=click.File("w", "utf-8", atomic=True), default="-")
def predict(source: str, db: str, name: str, output: TextIO) -> None:
    """Score SOURCE with the serving version."""
    with connected(db, "read") as engine:
        names = Names(name)
        Registry(engine, names).serving()
        table = engine.dialect.text(engine.source(source))
        engine.frame(f"FROM {engine.own(names.of('score'))}({table})").to_csv(output, index=False)
