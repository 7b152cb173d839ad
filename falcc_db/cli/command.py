"""What all commands share: flags that are listed under headings, and flags from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any, cast

import click
from click.core import ParameterSource

from falcc_db.errors import OptionError
from falcc_db.options.declaring import Section, require_known


class Flag(click.Option):
    """A flag whose default is left to the function that the command calls."""

    def __init__(self, *arguments: Any, section: Section, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Command(click.Command):
    def __init__(self, plain: click.Command) -> None:
        config = click.Option(
            ["--config"],
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            is_eager=True,
            expose_value=False,
            callback=_configure,
            help="A TOML file of flags. Those on the command line win.",
        )
        flags = [*plain.params, config]
        super().__init__(plain.name, callback=plain.callback, params=flags, help=plain.help)

    def invoke(self, ctx: click.Context) -> Any:
        for flag in self.params:
            source = ctx.get_parameter_source(str(flag.name))
            if isinstance(flag, Flag) and source is ParameterSource.DEFAULT:
                del ctx.params[str(flag.name)]
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed: dict[Section, list[tuple[str, str]]] = {section: [] for section in Section}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (line := flag.get_help_record(ctx)):
                usual = Section.FIRST if flag.required or flag.name == "db" else Section.MORE
                listed[getattr(flag, "section", usual)].append(line)
        for section, lines in listed.items():
            if lines:
                is_alone = section is Section.MORE and not listed[Section.FIRST]
                with formatter.section("Options" if is_alone else section):
                    formatter.write_dl(lines)


def is_typed(*names: str) -> bool:
    """Whether any of these flags is on the command line. A TOML file's may serve other runs."""
    sources = map(click.get_current_context().get_parameter_source, names)
    return ParameterSource.COMMANDLINE in sources


def _configure(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Top-level keys serve each command that has such a flag, and a table serves its command."""
    if path is None:
        return
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise OptionError(f"{path} is not TOML in UTF-8 ({error}).") from error
    group = cast(click.Group, ctx.find_root().command)
    commands = group.list_commands(ctx)
    tables = {name: config.pop(name) for name in commands if isinstance(config.get(name), dict)}
    shared, own = _spelled(config), _spelled(tables.get(str(ctx.info_name), {}))
    flags = _flags(ctx.command)
    require_known(own, flags, f" in [{ctx.info_name}] of {path}")
    known = dict(flags)
    for name in commands:
        # No more commands are imported than need be, since some take seconds.
        if shared.keys() - known.keys():
            known |= _flags(cast(click.Command, group.get_command(ctx, name)))
    require_known(
        shared, [*known, *(each for each in commands if each not in shared)], f" in {path}"
    )
    ctx.default_map = {
        str(flags[key].name): _as_typed(flags[key], value, f"{key} in {path}")
        for key, value in (shared | own).items()
        if key in flags
    }


def _spelled(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _flags(command: click.Command) -> dict[str, click.Option]:
    options = (flag for flag in command.params if isinstance(flag, click.Option))
    return _spelled({flag.opts[0][2:]: flag for flag in options if not flag.is_eager})


def _as_typed(flag: click.Option, value: Any, where: str) -> Any:
    """Give a value as the texts that a user would type, so that it is checked as they are."""
    values = value if isinstance(value, list) and flag.multiple else [value]
    for each in values:
        if isinstance(each, list) or (isinstance(each, dict) and flag.type != click.UNPROCESSED):
            raise OptionError(f"{where} cannot be {each!r}. Give it as you would {flag.opts[0]}.")
    texts = [
        each
        if isinstance(each, dict)
        else str(each).lower()
        if isinstance(each, bool)
        else str(each)
        for each in values
    ]
    return texts if flag.multiple else texts[0]
