"""An option is a field or a parameter that is annotated with an `Option`.

    threshold: Annotated[Share, Option("The lowest acceptable impact ratio.")] = 0.8

Its type is its check. Its keyword, its flag and its lines in `help` and the docs follow from that.
"""

import difflib
import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, is_dataclass, replace
from enum import StrEnum
from functools import cache, wraps
from typing import Any, TypeVar

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from falcc_db.errors import OptionError

Function = TypeVar("Function", bound=Callable[..., Any])
_CHECKS = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Section(StrEnum):
    """The headings under which options are listed, in their order."""

    FIRST = "Start with these"
    MORE = "More options"
    COLUMNS = "How columns are read"
    PAPER = "The paper's recipe"
    FILE = "Reading a file"


@dataclass(frozen=True, eq=False)
class Option:
    help: str
    form: str = ""
    """How the flag's value is written. It starts with COL if the option names columns."""
    section: Section = Section.MORE
    _: KW_ONLY
    wanted: str = ""
    """What to give in place of a value that fails the check, where the type does not say it."""
    otherwise: str = ""
    """What happens without the option, where its default does not say it."""
    repeats: bool = False
    """Whether the flag may be repeated although the type is not a list."""
    parse: Callable[[str], dict[str, Any]] | None = None
    """For a mapping, this reads one flag's text, or raises ValueError."""
    opposite: str = ""
    """The flag for False, if that is not --no- and the name."""
    in_sql: int = 0
    """Its place among the parameters of the SQL macro, from 1, if the macro takes it."""
    type: Any = Any
    default: Any = None
    """`declared` fills in the type and the default."""

    def checked(self, name: str, value: Any) -> Any:
        plain = value.item() if isinstance(value, np.generic) else value
        try:
            return TypeAdapter(self.type, config=_CHECKS).validate_python(plain)
        except ValidationError as error:
            fault = error.errors()[0]["msg"].replace("Input", "It")
            advice = f"Give {self.wanted}" if self.wanted else fault
            raise OptionError(f"{name}={value!r} is not valid. {advice}.") from None


@cache
def declared(holder: Any) -> dict[str, Option]:
    """Give the options of a function, or those that a class itself declares."""
    if hasattr(holder, "declared_options"):
        return holder.declared_options
    found, parameters = {}, inspect.signature(holder).parameters
    for name, hint in inspect.get_annotations(holder).items():
        if isinstance(option := getattr(hint, "__metadata__", [None])[-1], Option):
            # A dataclass has no attribute for a field whose default is made by a factory.
            is_field = is_dataclass(holder)
            default = getattr(holder, name, None) if is_field else parameters[name].default
            found[name] = replace(option, type=hint, default=default)
    return found


def checked(holder: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Give the checked values of those given options that the holder declares."""
    options = declared(holder)
    return {name: options[name].checked(name, given[name]) for name in given if name in options}


def require_known(given: Iterable[str], known: Collection[str], where: str = "") -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Use: {', '.join(known)}."
            raise OptionError(f"There is no option {name}{where}. {hint}")


def takes(*holders: Any) -> Callable[[Function], Function]:
    """Check a function's own options, and let its `**options` stand for those of the holders."""

    def decorate(function: Function) -> Function:
        options = dict(declared(function))
        for holder in holders:
            options |= declared(holder)
        signature = signature_with(function, options)

        @wraps(function)
        def checking(*arguments: Any, **given: Any) -> Any:
            require_known(given, signature.parameters)
            signature.bind(*arguments, **given)
            return function(*arguments, **given | checked(function, given))

        vars(checking).update(declared_options=options, __signature__=signature)
        checking.__doc__ = documented(function, options)
        return checking  # type: ignore[return-value]

    return decorate


def signature_with(function: Any, options: Mapping[str, Option]) -> inspect.Signature:
    """Give the signature with a keyword for each option in place of `**options`."""
    own, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    parameters = {name: p for name, p in own.parameters.items() if p.kind != p.VAR_KEYWORD}
    for name, option in options.items():
        kind = parameters[name].kind if name in parameters else keyword
        parameters[name] = inspect.Parameter(name, kind, default=option.default)
    return own.replace(parameters=list(parameters.values()))


def documented(holder: Any, options: Mapping[str, Option]) -> str:
    """Give the holder's docstring, followed by a line for each option."""
    lines = (
        f"{name}: {option.help}" + f" By default, {option.otherwise}." * bool(option.otherwise)
        for name, option in options.items()
    )
    wrapper = textwrap.TextWrapper(96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join([inspect.getdoc(holder) or "", "", "Args:", *map(wrapper.fill, lines)])
