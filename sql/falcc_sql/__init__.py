"""The hand-written SQL of falcc_db. Each $name in a file stands for SQL from the compiler."""

from importlib.resources import files
from string import Template


def fill(path: str, /, **parts: str) -> str:
    """The file with its parts in place. A part is never searched for further $names."""
    template = Template(files(__name__).joinpath(path).read_text(encoding="utf-8"))
    return template.substitute(parts).strip().removesuffix(";")
