"""A wide result is planned in another way, and has to come out the same."""

import duckdb
import pandas as pd
import pytest

from falcc_db.files.writing import MANY_COLUMNS

READERS = {
    "csv": pd.read_csv,
    "parquet": lambda path: duckdb.read_parquet(str(path)).df(),
    "xlsx": pd.read_excel,
}


@pytest.mark.parametrize("ending", READERS)
def test_unread_columns_change_no_decision_and_stay_text(run, db, history, tmp_path, ending):
    unread = pd.DataFrame({f"note{n}": [f"a{n}", "=1+1"] for n in range(MANY_COLUMNS)})
    narrow, scored = history.head(2), {}
    for name, rows in {"narrow": narrow, "wide": narrow.join(unread)}.items():
        rows.to_csv(given := tmp_path / f"{name}-in.csv", index=False)
        run("predict", given, "--db", db, "--output", tmp_path / f"{name}.{ending}")
        scored[name] = READERS[ending](tmp_path / f"{name}.{ending}")
    pd.testing.assert_frame_equal(scored["wide"].drop(columns=list(unread)), scored["narrow"])
    expected = unread.replace("=1+1", "'=1+1") if ending == "csv" else unread
    assert scored["wide"][list(unread)].to_numpy().tolist() == expected.to_numpy().tolist()
