"""A case list that went through a spreadsheet means the same, and a bad one says where."""

import csv
from pathlib import Path

import pytest

from .commands import contents, golden, rows, save, save_one

pytestmark = pytest.mark.usefixtures("_in_a_folder")


def _replaced(old, new):
    return [[cell.replace(old, new) for cell in row] for row in rows()]


@pytest.mark.parametrize(
    "resave",
    [
        lambda: save(rows(), "utf-8-sig"),
        lambda: save(rows(), "gbk"),
        lambda: save(rows(), lineterminator="\r"),
        lambda: save(rows(), delimiter="\t", quoting=csv.QUOTE_ALL),
        lambda: save(_replaced("1.00E-08", "1,00E-08"), delimiter=";"),
        lambda: save(_replaced("True", "TRUE")),
        lambda: save(_replaced("逐元素", "two\nlines")),
        lambda: save([["Cases"], [], *(row for each in rows() for row in (each, [""] * 12))]),
        lambda: save([["", *reversed(row), "", f"note {row[0][-2:]}"] for row in rows()]),
        lambda: save([[f" {name.upper()} " for name in rows()[0]], *rows()[1:]]),
    ],
)
def test_the_same_list_saved_another_way(resave):
    assert golden() == golden(cases=resave(), data="again") == 0
    assert contents("again") == contents("data")


def assert_refused(cases, capsys, *words):
    assert golden(cases=cases) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert all(word in line for word in ("cases.csv", *words)), line
    assert [*contents(".")] == ["cases.csv"]


@pytest.mark.parametrize(
    ("name", "column", "cell", "cause"),
    [
        ("blend", "testcase_name", "", "expected a name"),
        ("blend", "op_name", "", "is empty"),
        ("blend", "is_enabled", "是", "True or False"),
        ("blend", "input_shapes", "((4, -70),)", "sizes from 0 up"),
        ("blend", "input_shapes", "((4, 70), (4, 7))", "one shape"),
        ("blend", "input_shapes", "(" * 5000, "as in Python"),
        ("blend", "input_shapes", "((9**9**9,),)", "as in Python"),
        ("blend", "input_shapes", "", "as in Python"),
        ("kl_terms", "input_shapes", "((2, 8),)", "expected x, target"),
        ("kl_mean", "input_shapes", "((1000000, 1), (1000000,))", "expected at most"),
        ("kl_mean", "input_shapes", f"(({10**30},), (1,))", "expected at most"),
        ("blend", "input_dtypes", "('float17',)", "bfloat16"),
        ("blend", "input_dtypes", "('float16', 'float16')", "one for each"),
        ("blend", "output_dtypes", "('int8',)", "not int8"),
        ("blend", "output_shapes", "((70, 4),)", "the inputs give (4, 70)"),
        ("blend", "attributes", "open('ran', 'w')", "as in Python"),
        ("blend", "attributes", "{'mode': __import__('os').mkdir('ran')}", "as in Python"),
        ("blend", "attributes", "{'coef': [1, 2, 3]}", "names 'coef'"),
        ("blend", "attributes", "{'coeff': [1, 2]}", "coeff has 2 values"),
        ("blend", "attributes", "{'coeff': [None, 1, 2]}", "a list of numbers"),
        ("blend", "attributes", "{'N': 2}", "the number of inputs, 3"),
        ("blend", "attributes", "{'mode': 7}", "mode"),
        ("labels", "attributes", "{'axis': 1, 'on_value': 300}", "expected int8 values"),
        ("labels", "attributes", "{'axis': 5}", "axis 5"),
        ("blend", "input_data_ranges", "((0, 'one'),)", "a range for each input"),
        ("blend", "precision_tolerances", "0.001", "pairs"),
        ("blend", "absolute_precision", "-1", "from 0 up"),
        ("blend", "manual_input_binaries", "('a.bin',)", "not supported"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_cell_is_named(name, column, cell, cause, capsys):
    assert_refused(save_one(name, **{column: cell}), capsys, f"row 2, column {column}:", cause)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("resave", "words"),
    [
        (lambda: save([]), "no column testcase_name"),
        (lambda: save(rows(), "utf-16"), "saved as UTF-8"),
        (lambda: save(_replaced("op_name", "api_name")), "row 1 has no column op_name"),
        (lambda: save(_replaced("remark", "attributes")), "two columns have this name"),
        (lambda: save([*rows(), rows()[1]]), "row 9, column testcase_name: 'kl_terms' is in row 2"),
        (lambda: save(rows(), quoting=csv.QUOTE_NONE, escapechar=" "), "needs double quotes"),
        (lambda: save(_replaced("blend", "混合"), "gbk"), "saved as UTF-8"),
    ],
)
def test_a_bad_list_is_named(resave, words, capsys):
    assert_refused(resave(), capsys, words)


def test_a_list_that_was_cut_short(capsys):
    text = Path(save(rows())).read_text("utf-8")
    Path("cases.csv").write_text(text[: text.index("333")], "utf-8")
    assert_refused("cases.csv", capsys, "row 3 is not CSV")


def test_more_than_the_disk_holds_is_refused_at_once(capsys, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: type("Usage", (), {"free": 9}))
    assert golden() == 2
    assert "and 9 are free" in capsys.readouterr().err
    assert not Path("data").exists()
