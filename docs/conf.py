"""The settings of the site, which `make docs` builds from the pages of the repository.

The pages are plain Markdown. What only the site has is added here, as each page is read: the
sidebar, which follows the README's table of pages, and the generated parts of the reference.
"""

import re
import shutil
import sys
from importlib.metadata import version as installed
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from generated import PARTS

project = "falcc_db"
release = installed("falcc-db")
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md"]
exclude_patterns = [".*", "site", "**/node_modules"]
nitpicky = True
myst_heading_anchors = 3
# Pygments' SQL does not know every engine's syntax, and then leaves that part plain.
suppress_warnings = ["misc.highlighting_failure"]
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_theme_options = {"light_css_variables": {"code-font-size": "75%"}}
html_show_copyright = False
html_copy_source = False
# Excerpts are fetched, which a browser forbids on a page that was opened as a file.
html_show_search_summary = False


def sidebar(readme):
    """Give a hidden table of contents for each row of the README's last table."""
    rows = re.findall(r"^\|([^|]+)\|(\[.*)\|$", readme.rpartition("\n## ")[2], re.MULTILINE)
    for caption, links in rows:
        pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", links))
        yield f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def complete(app, page, source):
    source[0] = re.sub(r"<!-- generated: (\w+) -->", lambda at: PARTS[at[1]](), source[0])
    if page == root_doc:
        source[0] += "".join(sidebar(source[0]))


def add_index(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", complete)
    app.connect("build-finished", add_index)
