"""Find the columns that the options name in a table."""

from collections.abc import Iterable

from falcc_db.errors import OptionError
from falcc_db.profile import Roles
from falcc_db.schema.columns import ascii_lower
from falcc_db.schema.probabilities import columns_of
from falcc_db.schema.reading import find_name
from falcc_db.training.options import Options


def resolve_names(wanted: Iterable[str | int], names: list[str]) -> list[str]:
    """Columns are given by name or, as is usual for arrays, by position."""
    found = []
    for column in wanted:
        is_position = isinstance(column, int) and str(column) not in names
        if is_position and 0 <= int(column) < len(names):
            found.append(names[int(column)])
        else:
            found.append(find_name(str(column), names))
    return list(dict.fromkeys(found))


def roles_of(options: Options, names: list[str], required: Iterable[str] = ()) -> Roles:
    """`required` names the columns that a fitted model of the user's reads."""
    sensitive = resolve_names(options.sensitive, names)
    person = None if options.person is None else resolve_names([options.person], names)[0]
    if person in sensitive:
        raise OptionError(f"{person!r} cannot be both sensitive and the person.")
    bands = {find_name(name, names): edges for name, edges in (options.bands or {}).items()}
    for name in bands.keys() - sensitive:
        raise OptionError(f"bands names {name!r}, which is not sensitive. Add it to sensitive.")
    codes = {find_name(n, names): each for n, each in (options.special_codes or {}).items()}
    bounds = {find_name(name, names): ends for name, ends in (options.bounds or {}).items()}
    included, required = resolve_names(options.include, names), resolve_names(required, names)
    estimated = options.group_probabilities or {}
    unlearned = set(map(ascii_lower, [*estimated, *columns_of(estimated)]))
    excluded = resolve_names(options.exclude, names)
    excluded += [name for name in names if ascii_lower(name) in unlearned]
    for name in {*sensitive, *included, *required}.intersection(excluded):
        raise OptionError(f"The column {name!r} is needed, so it cannot be excluded.")
    return Roles(
        sensitive, included, excluded, required, person, bands, codes, options.blind, bounds
    )
