"""Write the docs' tables of options from their declarations: python -m tests.reference"""

import re
from inspect import Parameter
from pathlib import Path
from typing import Literal, get_args, get_origin

import falcc_db
from falcc_db.options.declaring import Section, declared

TABLE = re.compile(r"(<!-- options of (\w+) -->\n).*?(<!-- end of options -->)", re.DOTALL)


def table_of(function):
    """The options for reading a file have a page of their own."""
    options = declared(function)
    has_sql = any(option.in_sql for option in options.values())
    lines = []
    for section in (each for each in Section if each is not Section.FILE):
        rows = [
            f"|`{name}`|{_default(option)}|{_meaning(option)}|"
            + f"{'yes' if option.in_sql else 'no'}|" * has_sql
            for name, option in options.items()
            if option.section is section
        ]
        if rows:
            header = f"|{section}|Default|Meaning|" + "In SQL|" * has_sql
            lines += ["", header, "|-|-|-|" + "-|" * has_sql, *rows]
    return "\n".join([*lines, "", ""])


def _default(option):
    if option.default is Parameter.empty:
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
    return option.help + f" It also takes {', '.join(others)}." * bool(others)


def with_tables(text):
    return TABLE.sub(lambda at: at[1] + table_of(getattr(falcc_db, at[2])) + at[3], text)


if __name__ == "__main__":
    for page in (Path(__file__).parents[1] / "docs").rglob("*.md"):
        page.write_text(with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
