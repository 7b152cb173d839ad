"""The ways in which a user may write one of the label's values."""

import pytest

from falcc_db.errors import OptionError
from falcc_db.schema.label import Label

BOOLEAN = Label("approved", "BOOLEAN", ("false", "true"))
ZERO_ONE = Label("approved", "INTEGER", ("0", "1"))
LETTERS = Label("approved", "VARCHAR", ("N", "Y"))
CODES = Label("risk", "INTEGER", ("1", "2"))
GRADES = Label("grade", "VARCHAR", ("A", "a"))


@pytest.mark.parametrize("label", [BOOLEAN, ZERO_ONE, LETTERS], ids=lambda label: label.type)
def test_a_label_of_yes_and_no_takes_every_word_for_them(label):
    assert {label.index_of(each) for each in ("yes", " Y", "TRUE", "t", "1", 1, 1.0, True)} == {1}
    assert {label.index_of(each) for each in ("No", "n", "false", "F", "0", 0, False)} == {0}


@pytest.mark.parametrize(
    ("label", "given", "index"),
    [
        (CODES, "2.00", 1),
        (GRADES, "a", 1),
        (Label("y", "DECIMAL(4,2)", ("0.00", "1.50")), "1.5", 1),
        (Label("y", "FLOAT", ("0.1", "1e+20")), 0.1, 0),
        (Label("y", "DOUBLE", ("0.1", "1e+20")), "1.0E20", 1),
        (Label("y", "DOUBLE", ("0.00025", "1.0")), "2.5E-4", 0),
        (Label("y", "FLOAT", ("0.0", "1000000.0")), "1e+06", 1),
        (Label("y", "TIMESTAMP", ("1999-01-01 00:00:00", "2020-01-01 00:00:00")), "2020-01-01", 1),
    ],
)
def test_other_spellings(label, given, index):
    assert label.index_of(given) == index


@pytest.mark.parametrize(("label", "given"), [(CODES, "yes"), (GRADES, " a"), (ZERO_ONE, "0.4")])
def test_a_spelling_that_fits_neither_value_or_both_is_refused(label, given):
    with pytest.raises(OptionError, match="not a value of the label"):
        label.index_of(given)
