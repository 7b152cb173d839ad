"""A search and a document work on a version that PostgreSQL holds."""

import falcc_db
from falcc_db.training.evaluation import alternatives
from tests.engines.cases import load_loans


def test_a_search_is_stored_and_shown_with_the_history(postgres, monkeypatch):
    monkeypatch.setattr(alternatives, "WEIGHTS", ())
    load_loans(postgres, rows=500, table="history")
    unused = ["id", "race", "area", "job", "years_employed"]
    options = {"sensitive": "sex", "exclude": unused, "n_regions": 1}
    falcc_db.train(postgres.conn, "history", label="approved", **options)
    falcc_db.deploy(postgres.conn)
    found = falcc_db.alternatives(postgres.conn, "history", favorable=True)
    stored = "SELECT alternative, cost FROM falcc_alternatives WHERE search = 1 ORDER BY position"
    assert postgres.rows(stored) == list(zip(found.alternative, found.cost, strict=True))
    page = falcc_db.document(postgres.conn)
    assert '<td data-column="alternative">without income</td>' in page
    assert '<td data-column="database user">owner</td>' in page
