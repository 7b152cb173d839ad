"""The shape of the source."""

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
