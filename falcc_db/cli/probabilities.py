"""The flag --group-probabilities, which training and audits share."""

import click


def _parse(_context: click.Context, _flag: click.Parameter, given: tuple[str, ...]) -> object:
    attributes: dict[str, dict[str, str]] = {}
    for text in given:
        attribute, _, pairs = text.partition(":")
        for group, _, column in (pair.partition("=") for pair in pairs.split(",")):
            if not (attribute and group and column):
                raise click.BadParameter(f"Write {text!r} like race:Black=p_black,White=p_white.")
            attributes.setdefault(attribute, {})[group] = column
    return attributes or None


probabilities_option = click.option(
    "--group-probabilities",
    multiple=True,
    metavar="NAME:GROUP=COL,...",
    callback=_parse,
    help="Estimated groups, as in race:Black=p_black,White=p_white. Repeatable.",
)
