"""Write the reference for Python, the commands and the options from the code, as Markdown."""

import inspect
import re
from functools import cached_property
from itertools import groupby
from typing import Literal, get_args, get_origin

import click

import falcc_db
from falcc_db.cli import main
from falcc_db.options.declaring import Section, declared
from falcc_db.training.options import Options

TOPICS = {
    "Auditing": ["audit", "Audit", "audit_dry_run", "compare"],
    "Training": ["train", "dry_run", "FalccClassifier", "load", "explain", "AdaFairClassifier"],
    "Deploying": ["deploy", "Deployment", "rollback", "versions", "load_version", "check"],
    "Scoring and logging": ["log_decisions", "create_view", "score", "query", "script"],
    "Documenting": ["document", "alternatives"],
    "Cleaning up": ["prune", "uninstall"],
}
"""A public name that is not here comes last, so that none is left out."""
LISTED_APART = {
    "train": "training",
    "dry_run": "training",
    "FalccClassifier": "training",
    "audit": "audits",
    "audit_dry_run": "audits",
}
"""The names that take too many options for a signature, with their heading among the options."""


def python():
    topics = dict(TOPICS)
    placed = {name for names in TOPICS.values() for name in names}
    rest = [name for name in falcc_db.__all__ if name not in placed]
    topics["Other functions"] = [name for name in rest if not name.endswith("Error")]
    topics["Errors"] = sorted(name for name in rest if name.endswith("Error"))
    parts = ["```{py:module} falcc_db\n```"]
    for topic, names in topics.items():
        parts += [f"## {topic}", *map(_public, names)] if names else []
    return "\n\n".join(parts)


def _public(name):
    thing = getattr(falcc_db, name)
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return _entry("exception", name, [_prose(thing)])
    body, options = [_prose(thing)], _options_of(thing)
    if name in LISTED_APART:
        heading = LISTED_APART[name]
        body.append(f"It takes [the options for {heading}](options.md#{heading}).")
    elif own := {key: each for key, each in options.items() if each.section is not Section.FILE}:
        body.append(table_of(own))
    if any(each.section is Section.FILE for each in options.values()):
        body.append("It also takes [the options for reading a file](options.md#reading-a-file).")
    if not inspect.isclass(thing):
        return _entry("function", name + _signature(thing), body)
    signature = _signature(thing) if hasattr(thing, "fit") else ""  # Users make no results.
    return _entry("class", name + signature, [*body, *_members(thing)], fence="`````")


def _options_of(thing):
    if thing is falcc_db.FalccClassifier:
        return declared(Options)
    return getattr(thing, "declared_options", {})


def _members(holder):
    """Yield the methods and properties that have a docstring. The others are not for users."""
    for name, member in vars(holder).items():
        is_property = isinstance(member, property | cached_property)
        if name.startswith("_") or not (is_property or inspect.isfunction(member)):
            continue
        if member.__doc__ and is_property:
            yield _entry("property", name, [_prose(member)])
        elif member.__doc__:
            yield _entry("method", name + _signature(member), [_prose(member)])


def _entry(kind, heading, paragraphs, fence="````"):
    return "\n\n".join([f"{fence}{{py:{kind}}} {heading}", *paragraphs, fence])


def _signature(thing):
    """Leave out the types, and let `**options` stand for all but the first options."""
    options, empty = _options_of(thing), inspect.Parameter.empty
    parameters = [
        each.replace(annotation=empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    folded = {Section.FILE}
    if thing.__name__ in LISTED_APART:
        folded = set(Section) - {Section.FIRST}
    kept = [p for p in parameters if p.name not in options or options[p.name].section not in folded]
    if len(kept) < len(parameters):
        kept.append(inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD))
    return str(inspect.Signature(kept))


def _prose(thing):
    """Give a docstring without its options, and with NumPy's sections as lists."""
    text = inspect.getdoc(thing).partition("\nArgs:")[0].strip()
    if text.startswith(f"{getattr(thing, '__name__', '')}("):
        raise ValueError(f"{thing.__name__} is public, and needs a docstring.")
    text = re.sub(r"^(\w+)\n-+$", r"**\1**\n", text, flags=re.MULTILINE)
    return re.sub(r"^([\w, ]+) : ", r"- `\1`: ", text, flags=re.MULTILINE)


def options():
    parts = []
    for title, function in [("Training", falcc_db.train), ("Audits", falcc_db.audit)]:
        parts.append(f"## {title}")
        for section, listed in _by_section(function).items():
            if section is not Section.FILE:
                parts += [f"### {section}", table_of(listed)]
    reading = _by_section(falcc_db.train)[Section.FILE]
    return "\n\n".join([*parts, f"## {Section.FILE}", table_of(reading)])


def _by_section(function):
    order = list(Section)
    listed = sorted(declared(function).items(), key=lambda each: order.index(each[1].section))
    return {key: dict(group) for key, group in groupby(listed, lambda each: each[1].section)}


def table_of(listed):
    rows = [f"|`{name}`|{_default(each)}|{_meaning(each)}|" for name, each in listed.items()]
    return "\n".join(["|Option|Default|Meaning|", "|-|-|-|", *rows])


def _default(option):
    if option.default is inspect.Parameter.empty:
        return "required"
    if option.otherwise or option.default in (None, ()):
        return option.otherwise or "none"
    return f"`{option.default!r}`".replace("'", '"')


def _meaning(option):
    kind = get_args(option.type)[0]
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    if "|" in option.form and not option.parse:
        choices = [each for each in option.form.split("|") if each.islower()]
    others = [f"`{each}`" for each in choices if each != option.default]
    sentences = [
        option.help,
        f"It also takes {', '.join(others)}." * bool(others),
        f"As a flag it is written `{option.form}`." * bool(option.parse and option.form != "FILE"),
        "`falcc_audit` takes it too." * bool(option.in_sql),
    ]
    return " ".join(filter(None, sentences)).replace("|", r"\|")


def commands():
    root = click.Context(main, info_name="falcc-db", terminal_width=84)
    parts = ["## The commands", f"```text\n{main.get_help(root)}\n```"]
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        text = command.get_help(click.Context(command, root, info_name=name))
        parts += [f"### falcc-db {name}", f"```text\n{text}\n```"]
    return "\n\n".join(parts)


PARTS = {"python": python, "options": options, "commands": commands}
