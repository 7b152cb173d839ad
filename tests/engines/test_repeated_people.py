"""An audit counts a person once, however many rows they have."""

import falcc_db
from falcc_db.datasets import make_loans


def test_one_persons_rows_are_no_group_and_no_evidence(database):
    people = make_loans(120).assign(email=lambda rows: rows.id.astype(str) + "@example.org")
    people.loc[0, "sex"] = "Xyzzy"
    rows = people.loc[people.index.repeat(12), ["email", "sex", "approved"]]
    types = {"email": "VARCHAR", "sex": "VARCHAR", "approved": "BOOLEAN"}
    database.create("visits", types, rows.to_dict("list"))
    found = falcc_db.audit(
        database.conn, "visits", decision="approved", sensitive="sex", favorable=True
    )
    assert found.overall.people.iloc[0] == 120
    assert found.overall.selected.iloc[0] == people.approved.sum()
    assert "Rows with the same email are one person" in str(found)
    assert "Xyzzy" not in str(found)
