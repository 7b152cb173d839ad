"""Turn declared options into flags."""

from collections.abc import Callable, Collection, Iterator, Sequence
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click

from falcc_db.cli.command import Flag
from falcc_db.errors import FalccError
from falcc_db.options.declaring import Function, Option, declared


def flags_of(holder: Any, without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Give a command a flag for each option of a function or class. It gets only those given."""

    def decorate(command: Function) -> Function:
        for name, option in reversed(declared(holder).items()):
            if name not in without:
                command = _flag(name, option)(command)
        return command

    return decorate


def _flag(name: str, option: Option) -> Callable[[Function], Function]:
    word, kinds = name.replace("_", "-"), list(_kinds(option.type))
    only, flag = kinds[0] if len(kinds) == 1 else None, f"--{word}"
    is_list = get_origin(only) in (list, Sequence)
    settings: dict[str, Any] = {
        "multiple": bool(is_list or option.repeats or option.parse),
        "metavar": option.form or None,
        "required": option.default is Parameter.empty,
    }
    if only is bool:
        flag += f"/--{option.opposite or f'no-{word}'}"
    elif only in (int, float):
        settings["type"] = only
    elif get_origin(only) is Literal:
        settings["type"] = click.Choice(get_args(only))
    elif option.parse:
        settings |= {"type": click.UNPROCESSED, "callback": _gathering(option.parse)}
    is_shown = isinstance(option.default, str | int | float) and only is not bool
    default = option.otherwise or (str(option.default) if is_shown else "")
    text = option.help.replace("`", "") + " Repeatable." * settings["multiple"]
    text += f"  [default: {default}]" * bool(default)
    return click.option(flag, name, cls=Flag, section=option.section, help=text, **settings)


def _kinds(hint: Any) -> Iterator[Any]:
    """Yield the types that a hint allows, other than None."""
    if get_origin(hint) is Annotated:
        yield from _kinds(get_args(hint)[0])
    elif get_origin(hint) in (Union, UnionType):
        for each in get_args(hint):
            yield from _kinds(each)
    elif hint is not NoneType:
        yield hint


def _gathering(parse: Callable[[str], dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    """Give a callback that joins a repeated flag into one mapping. TOML may give one as it is."""

    def gather(_: click.Context, flag: click.Parameter, given: Sequence[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for each in given:
            try:
                entries = each if isinstance(each, dict) else parse(each)
            except FalccError as error:
                raise click.BadParameter(str(error)) from error
            except ValueError:
                raise click.BadParameter(f"Write it as {flag.metavar}.") from None
            for key, value in entries.items():
                is_part = isinstance(value, dict) and isinstance(found.get(key), dict)
                found[key] = found[key] | value if is_part else value
        return found

    return gather
