"""Run the examples of a page of the manual, in order, in the current folder.

- A `python` block runs in the page's one namespace. Where the page uses Spark, `spark` is given.
- An `sh` block runs command by command, and `falcc-db` runs in this process.
- An `sql` block runs on the database that the page last named, or on demo.duckdb. A first line of
  `-- PostgreSQL` or `-- Spark` chooses that engine.
- A `toml` or `json` block is saved under the file name that ends the sentence before it.
- A `text` block is what the example before it prints. `...` stands for anything, lines may be
  wrapped, and figures may be a little off, as they are with other versions of the libraries.
- A block that starts with NOT_RUN is left out.
"""

import contextlib
import io
import math
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import duckdb
from click.testing import CliRunner

from falcc_db.cli import main
from tests.support import ROOT

PAGES = ["README.md", *sorted(str(p.relative_to(ROOT)) for p in (ROOT / "docs").rglob("*.md"))]
NOT_RUN = "# Not run by the tests"
LANGUAGES = {"python", "sh", "sql", "toml", "json", "text", "jinja"}
_FENCE = re.compile(r"(?:`([^`\n]+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(r"-?\d[\d,]*\d(?:\.\d+)?|-?\d(?:\.\d+)?|\w+|\S")


@dataclass
class Block:
    file: str
    language: str
    text: str


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    return [Block(*found) for found in _FENCE.findall(read(page))]


def commands(text):
    """A command goes on after a backslash, and inside quotes."""
    command = ""
    for line in text.replace("\\\n", "").splitlines(keepends=True):
        command += line
        with contextlib.suppress(ValueError):
            if shlex.split(command, comments=True):
                yield command
            command = ""


def engine_of(page):
    """The server that the page's examples need, if any."""
    return next(iter(re.findall(r"^-- (PostgreSQL|Spark)$", read(page), re.MULTILINE)), None)


class Reader:
    def __init__(self, spark=None):
        self.names = {"spark": spark} if spark else {}
        self.file, self.url = "demo.duckdb", None

    def follow(self, page, checks_output=True):
        printed = ""
        for block in blocks(page):
            self.file = [self.file, *re.findall(r"--db (\w+\.duckdb)", block.text)][-1]
            self.url = [self.url, *re.findall(r"postgresql:///\w+", block.text)][-1]
            if block.language in ("toml", "json"):
                Path(block.file).write_text(block.text, encoding="utf-8")
            elif block.language == "text":
                missing = checks_output and missing_from(printed, block.text)
                assert not missing, f"{page} shows\n\n{missing}\n\nbut the output is\n\n{printed}"
            elif block.language != "jinja" and not block.text.startswith(NOT_RUN):
                printed = getattr(self, block.language)(block.text)

    def python(self, text):
        # DuckDB lets nobody else open a file that `conn` holds, so it is closed between blocks.
        if "conn" in self.names:
            self.names["conn"] = duckdb.connect(self.file)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(text, self.names)
        if "conn" in self.names:
            self.names["conn"].close()
        return printed.getvalue()

    def sh(self, text):
        return "".join(map(self._command, commands(text)))

    def _command(self, command):
        program, *words = shlex.split(command, comments=True)
        if program != "falcc-db":
            shell = ["bash", "-eo", "pipefail", "-c", command]
            return subprocess.run(shell, check=True, stdout=subprocess.PIPE, text=True).stdout
        is_redirected = words[-2:-1] == [">"]
        done = CliRunner().invoke(main, words[:-2] if is_redirected else words)
        status = re.search(r"# exits with (\d)", command)
        assert done.exit_code == (int(status[1]) if status else 0), (command, done, done.output)
        if is_redirected:
            Path(words[-1]).write_bytes(done.stdout_bytes)
        return done.output

    def sql(self, text):
        if text.startswith("-- PostgreSQL"):
            psql = ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", self.url]
            return subprocess.check_output(psql, input=text, text=True)
        if text.startswith("-- Spark"):
            statements = filter(str.strip, text.split(";"))
            return str([self.names["spark"].sql(each).collect() for each in statements])
        with duckdb.connect(self.file) as conn:
            return str([conn.execute(each).fetchall() for each in conn.extract_statements(text)])


def missing_from(printed, shown):
    """Give the first passage of `shown` that `printed` lacks, if any. They must come in order."""
    tokens, start = _tokens(printed), 0
    for passage in shown.split("..."):
        wanted = _tokens(passage)
        places = range(start, len(tokens) - len(wanted) + 1)
        found = next((n for n in places if all(map(_is_near, wanted, tokens[n:]))), None)
        if found is None:
            return passage
        start = found + len(wanted)
    return None


def _tokens(text):
    return _TOKEN.findall(re.sub(r"^[-+]+$", "", text, flags=re.MULTILINE))


def _is_near(shown, printed):
    """A whole number under 20 may be a decision or a group, and must be the same."""
    try:
        one, other = (float(each.replace(",", "")) for each in (shown, printed))
    except ValueError:
        return shown == printed
    places = len(shown.partition(".")[2])
    return math.isclose(one, other, rel_tol=0.05, abs_tol=5 * 10**-places if places else 0)
