"""The flag --bands, which training and audits share."""

import click


def _parse(_context: click.Context, _flag: click.Parameter, given: tuple[str, ...]) -> object:
    bands = {}
    for text in given:
        name, _, edges = text.rpartition("=")
        try:
            bands[name] = [float(edge) for edge in edges.split(",")]
        except ValueError:
            name = ""
        if not name:
            raise click.BadParameter(f"{text!r} is not a column and its edges, as in age=40,62.")
    return bands or None


bands_option = click.option(
    "--bands",
    multiple=True,
    metavar="COL=EDGE,...",
    callback=_parse,
    help="Where a sensitive number is cut into bands, as in age=40,62. Repeatable.",
)
