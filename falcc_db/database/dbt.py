"""The plain query as a dbt model, with the check against Python as its test."""

import re
from pathlib import Path

from falcc_db.atomic import replacing
from falcc_db.database.queries import PlainQuery
from falcc_db.errors import OptionError

HEADER = "{# Written by falcc-db query. Run that again to change this file. #}\n"
_SOURCE = "\0source\0"


def write_dbt(plain: PlainQuery, table: str, folder: Path, name: str) -> list[Path]:
    """Add three files to the dbt project in `folder`, which is started if there is none.

    The model and the test call one macro, so the test proves the very SQL that the model runs.
    """
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise OptionError(f"dbt cannot call a model {name!r}. Use letters, digits and _ alone.")
    macro = f"{name}_score"
    body = "{{ caller() }}".join(map(_as_text, plain.over(_SOURCE).split(_SOURCE)))

    def call(source: str) -> str:
        return f"{{% call {macro}() %}}{_as_text(source)}{{% endcall %}}"

    before, after = map(_as_text, plain.differences(_SOURCE).split(_SOURCE))
    files = {
        folder / "macros" / f"{macro}.sql": f"{{% macro {macro}() %}}\n{body}\n{{% endmacro %}}",
        folder / "models" / f"{name}_scores.sql": call(plain.named(table)),
        folder / "tests" / f"{name}_matches_python.sql": (
            f"-- depends_on: {{{{ ref('{name}_scores') }}}}\n"
            f"{before}{call(plain.made_up_rows())}{after}"
        ),
    }
    for path in files:
        if path.exists() and not path.read_bytes().startswith(HEADER.strip().encode()):
            raise OptionError(f"{path} is not ours, and was left alone. Move it, or name another.")
    texts = {path: f"{HEADER}{text}\n" for path, text in files.items()}
    if not (project := folder / "dbt_project.yml").exists():
        texts[project] = f"name: {name}_scoring\nprofile: default\n"
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode())
    return list(texts)


def _as_text(sql: str) -> str:
    """Keep Jinja from running a tag in a user's name or value, and from changing a line's end."""
    return re.sub(r"\{(?=[{%#])|\{$|\r", lambda found: f"{{{{ {found[0]!r} }}}}", sql)
