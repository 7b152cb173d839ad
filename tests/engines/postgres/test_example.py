"""The worked example runs on PostgreSQL too."""

import falcc_db
from tests.clients.test_examples import assert_the_year_went_as_told, worked_through


def test_the_lender_goes_through_the_year(postgres, tmp_path):
    assert_the_year_went_as_told(worked_through(tmp_path / "loans", postgres.url)[1])
    challenger = falcc_db.load_version(postgres.conn)
    assert (challenger.blind, challenger.monotone) == (True, {"income": 1, "debt_ratio": -1})
    assert postgres.rows("SELECT falcc_version, COUNT(*) FROM monitored GROUP BY 1") == [
        (1, 18_000)
    ]
