"""The shape of the source."""

import subprocess
import sys
from graphlib import TopologicalSorter

import pytest


def test_no_files_import_one_another_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    packages = "falcc_db", "falcc_exporters", "falcc_sql"
    grimp = pytest.importorskip("grimp", reason="the extra dev is not installed")
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "falcc_db.engines.postgres.login" in imports["falcc_db.engines.opening"]
    # A circle raises an error that lists its modules.
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


@pytest.mark.thorough
def test_commands_that_train_nothing_do_not_wait_for_scikit_learn():
    commands = ["audit", "compare", "document", "predict", "query", "versions"]
    code = (
        f"import sys, falcc_db, {', '.join(f'falcc_db.cli.{name}' for name in commands)}\n"
        "falcc_db.audit, falcc_db.compare, falcc_db.deploy, falcc_db.document\n"
        "print(*{'sklearn', 'scipy.stats'} & sys.modules.keys(), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""
