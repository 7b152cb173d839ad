import pytest

import falcc_db
from tests.engines.cases import load_loans
from tests.support import loan_model


@pytest.fixture
def db(postgres):
    """The table `applicants`, and a model that serves."""
    postgres.frame = load_loans(postgres)
    falcc_db.deploy(postgres.conn, loan_model())
    return postgres
