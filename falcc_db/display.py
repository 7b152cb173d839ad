"""Show text and tables in a terminal, and pages in a notebook."""

import html
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_FIGURE = re.compile(r"[-+−]?[0-9][0-9.,]*%?")
_NEVER_WRAPS = 1_000_000


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]


Passage: TypeAlias = Grid | Sequence[str]
"""A report is a list of these, each of which is a table or some sentences."""


def as_text(passages: Iterable[Passage]) -> str:
    texts = (table(*p) if isinstance(p, Grid) else "\n".join(map(printable, p)) for p in passages)
    return "\n\n".join(filter(None, texts))


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def as_html(passages: Iterable[Passage]) -> str:
    """Give plain paragraphs and tables, which take a notebook's own styles."""

    def tagged(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{html.escape(printable(text))}</{tag}>" for text in texts)

    def grid(header: list[str], rows: list[list[str]]) -> str:
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        return f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"

    parts = "".join(grid(*p) if isinstance(p, Grid) else tagged("p", p) for p in passages)
    # Without these classes, a notebook would typeset the text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'


def in_notebook(page: str) -> str:
    """Put a whole HTML page in a frame, so that its styles and the notebook's stay apart."""
    style = "width: 100%; height: 45em; border: 0; background: white"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def rounded_down(ratio: float) -> str:
    """Write a ratio with two places, so that 0.797 does not read as reaching 0.8."""
    return f"{math.floor(round(100 * ratio, 9)) / 100:.2f}"


def table(header: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    """Lay out a table as plain text, which looks the same in a terminal, a log and a notebook.

    A column that holds figures is aligned to the right. The first column names the rows, so it is
    always aligned to the left.
    """
    body = [[printable(cell) for cell in row] for row in rows]
    columns = [
        Column(
            Text(printable(title)),
            justify="right" if n and any(_FIGURE.fullmatch(row[n]) for row in body) else "left",
        )
        for n, title in enumerate(header)
    ]
    grid = Table(*columns, box=None, pad_edge=False)
    for row in body:
        # Rich would read square brackets in a plain string as markup.
        grid.add_row(*map(Text, row))
    page = io.StringIO()
    console = Console(
        file=page, width=_NEVER_WRAPS, height=len(body) + 1, color_system=None, force_jupyter=False
    )
    console.print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
