"""The plain query as a dbt model, with the check against Python as its test."""

import re
from pathlib import Path
from typing import Any

from falcc_db.atomic import replacing
from falcc_db.database.queries import PlainQuery
from falcc_db.engines.lookup import WRITERS
from falcc_db.errors import OptionError

HEADER = "{# Written by falcc-db query. Run that again to change this file. #}\n"
_SOURCE = "\0source\0"
_CALLER = (
    '{% set rows = caller() | trim %}{% if rows.startswith("(") and not rows.endswith(")") %}'
    "(SELECT * FROM {{ rows }}){% else %}{{ rows }}{% endif %}"
)
"""With --empty or --sample, ref() is a subquery, which some adapters give an alias of their own."""
_AS_TABLE = "{{ config(materialized='table', pre_hook='SET LOCAL jit = off') }}\n"
"""PostgreSQL would compile a view's long query anew for every reader, and that is slow."""


def write_dbt(plain: PlainQuery, table: str, folder: Path, name: str) -> list[Path]:
    """Add three files to the dbt project in `folder`, which is started if there is none.

    The model and the test call one macro, so the test proves the very SQL that the model runs.
    A model of the user's that calls the macro is kept in place of ours.
    """
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise OptionError(f"dbt cannot call a model {name!r}. Use letters, digits and _ alone.")
    macro, project = f"{name}_score", folder / "dbt_project.yml"
    macro_file = _path_in(project, "macro", f"{macro}.sql")
    model_file = _path_in(project, "model", f"{name}_scores.sql")
    test_file = _path_in(project, "test", f"{name}_matches_python.sql")
    body = _CALLER.join(map(_as_text, plain.over(_SOURCE).split(_SOURCE)))

    def call(source: str) -> str:
        return f"{{% call {macro}() %}}{_as_text(source)}{{% endcall %}}"

    before, after = map(_as_text, plain.differences(_SOURCE).split(_SOURCE))
    config = _AS_TABLE if plain.writer is WRITERS["postgres"] else ""
    files = {
        macro_file: f"{{% macro {macro}() %}}\n{body}\n{{% endmacro %}}",
        model_file: config + call(plain.named(table)),
        test_file: (
            f"-- depends_on: {{{{ ref('{name}_scores') }}}}\n"
            f"{before}{call(plain.made_up_rows())}{after}"
        ),
    }
    for path in list(files):
        if path.exists() and not (found := path.read_bytes()).startswith(HEADER.strip().encode()):
            if path != model_file or f"call {macro}(".encode() not in found:
                raise OptionError(
                    f"{path} is not ours, and was left alone. Move it, or name another."
                )
            del files[path]
    texts = {path: f"{HEADER}{text}\n" for path, text in files.items()}
    if not project.exists():
        texts[project] = f"name: {name}_scoring\nprofile: default\n"
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode())
    return list(texts)


def _path_in(project: Path, kind: str, file: str) -> Path:
    """Where the file is among the project's folders of that kind, or else in the first of them."""
    settings, key = _settings(project), f"{kind}-paths"
    # dbt still reads the former name of model-paths.
    former = settings.get("source-paths") if kind == "model" else None
    folders = settings.get(key, former or [f"{kind}s"])
    is_list = isinstance(folders, list) and len(folders) > 0
    if not (is_list and all(isinstance(each, str) and "{" not in each for each in folders)):
        raise OptionError(f"{key} in {project} must list at least one folder, with no Jinja.")
    paths = [project.parent / each / file for each in folders]
    return next(filter(Path.exists, paths), paths[0])


def _settings(project: Path) -> dict[str, Any]:
    # Every command loads this module, and only --dbt reads YAML.
    import yaml

    try:
        settings = yaml.safe_load(project.read_bytes()) if project.exists() else {}
    except yaml.YAMLError as error:
        raise OptionError(f"{project} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise OptionError(f"{project} holds no settings of a dbt project.")
    return settings


def _as_text(sql: str) -> str:
    """Keep Jinja from running a tag in a user's name or value, and from changing a line's end."""
    return re.sub(r"\{(?=[{%#])|\{$|\r", lambda found: f"{{{{ {found[0]!r} }}}}", sql)
