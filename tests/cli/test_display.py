from falcc_db.display import table


def test_text_is_aligned_left_and_figures_right_by_their_width_on_screen():
    rows = [["日本", "1,200", "pass"], ["[b]x\x1b", "too few", "not shown"]]
    assert table(["group", "people", "verdict"], rows).splitlines() == [
        "group      people  verdict",
        "日本        1,200  pass",
        "[b]x\\x1b  too few  not shown",
    ]


def test_a_wide_table_is_never_wrapped(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert table(["a"], [["word " * 100 + "end"]]) == "a\n" + "word " * 100 + "end"
