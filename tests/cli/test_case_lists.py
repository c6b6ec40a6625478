"""A case list that went through a spreadsheet means the same, and a bad one says where."""

import csv
from pathlib import Path

import numpy as np
import pytest

from .commands import check, contents, copy_goldens_to_outputs, golden, rows, save, save_one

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


_VALUES = "'on_value': 3, 'off_value': -1"
_LABELS = {"attributes": "{'axis': 1}", "input_dtypes": "(int64, int32, int8, int8)"}


@pytest.mark.parametrize(
    ("name", "plain", "as_the_kit_allows"),
    [
        ("blend", {}, {"input_dtypes": "(('f16', 'fp16', 'f16'),)", "output_dtypes": "'f16'"}),
        ("kl_mean", {}, {"input_dtypes": "('bfp16',)"}),
        (
            "quantiles",
            {"input_dtypes": "float64"},
            {"input_dtypes": "double", "output_dtypes": "f32"},
        ),
        (
            "labels",
            {"input_dtypes": "uint8, int32, int8, int8"},
            {"input_dtypes": "u8, s32, s8, s8"},
        ),
        ("labels", {}, {"input_dtypes": "('int64', 'int8', 'int8')"}),
        (
            "labels",
            _LABELS | {"input_data_ranges": "((0, 6), None, (5, 5), (9, 9))"},
            _LABELS
            | {"input_data_ranges": "((0, 6), (5, 5), (9, 9))", "input_dtypes": "s64, s8, s8"},
        ),
        (
            "labels",
            _LABELS | {"input_data_ranges": "((0, 6), (7, 7), (5, 5), None)"},
            _LABELS | {"input_data_ranges": "((0, 6), (7, 7), (5, 5))"},
        ),
        (
            "blend",
            {"input_data_ranges": "((0, 1), (3, 4), None)"},
            {"input_data_ranges": "((0, 1), (3, 4))"},
        ),
        ("quantiles", {}, {"attributes": "{'impl_mode': 'high_precision', '#pad': 1}"}),
        (
            "kl_terms",
            {},
            {"attributes": "{'reduction': 'sum'}", "attributes3": "{'reduction': 'none'}"},
        ),
        ("labels", {}, {"attributes": f"{{'axis': 1, 'depth_in__': 7, {_VALUES}}}"}),
        (
            "kl_terms",
            {"attributes1": f"{{'x': {[-1, -2, -3, -4, -5, -6, -7, -8] * 2}}}"},
            {"attributes1": "{'x': [-1, -2, -3, -4, -5, -6, -7, -8]}"},
        ),
        ("blend", {}, {"input_shapes": "(((2**2, 7 * 10),) * 3,)"}),
        ("blend", {}, {"attributes": "{'coeff': [1 / 2, -float(1)] + [int(3.5 - 1)]}"}),
    ],
)
def test_the_kits_other_ways_to_write_a_case(name, plain, as_the_kit_allows):
    assert golden(cases=save_one(name, **plain), data="plain") == 0
    cases = save_one(name, **as_the_kit_allows)
    assert golden(cases=cases) == 0
    assert contents("data") == contents("plain")
    copy_goldens_to_outputs()
    assert check(cases=cases) == 0


@pytest.mark.parametrize("has_column", [True, False])
def test_a_case_without_a_name_is_named_after_its_place_in_the_list(has_column):
    header, *others = (row[1:] for row in rows())
    table = [["testcase_name", *header], *(["", *row] for row in others)]
    table = [row if has_column else row[1:] for row in table]
    assert golden("--only", "*_[25]", cases=save([*table[:2], [], *table[2:]])) == 0
    assert sorted(path.as_posix() for path in Path("data").glob("*/golden_*")) == [
        "data/auto_testcase_name_2/golden_0_bfloat16__shape_1.bin",
        "data/auto_testcase_name_5/golden_0_int8__shape_5x7x2.bin",
    ]


def assert_refused(cases, capsys, *words):
    assert golden(cases=cases) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert all(word in line for word in ("cases.csv", *words)), line
    assert [*contents(".")] == ["cases.csv"]


@pytest.mark.parametrize(
    ("name", "column", "cell", "cause"),
    [
        ("blend", "op_name", "", "is empty"),
        ("blend", "is_enabled", "是", "True or False"),
        ("blend", "input_shapes", "((4, -70),)", "sizes from 0 up"),
        ("blend", "input_shapes", "((4, 70), (4, 7))", "one shape"),
        ("blend", "input_shapes", "(" * 5000, "as in Python"),
        ("blend", "input_shapes", "((9**9**9,),)", "as in Python"),
        ("blend", "input_shapes", "((4, 70),) * 10**9", "as in Python"),
        ("blend", "input_shapes", "((1 // 0,),)", "as in Python"),
        ("blend", "input_shapes", "((1 << 10**12,),)", "as in Python"),
        ("blend", "input_shapes", "", "as in Python"),
        ("kl_terms", "input_shapes", "((2, 8),)", "expected x, target"),
        ("kl_mean", "input_shapes", "((1000000, 1), (1000000,))", "expected at most"),
        ("kl_mean", "input_shapes", f"(({10**30},), (1,))", "expected at most"),
        ("quantiles", "input_shapes", "((10**300,) * 20,)", "1.00e+6000 elements"),
        ("quantiles", "output_shapes", "((10**300 * 10**300,),)", "as in Python"),
        ("blend", "input_dtypes", "('float17',)", "bfloat16"),
        ("blend", "input_dtypes", "('float16', 'float16')", "one for each"),
        ("labels", "input_dtypes", "('int32', 'int8')", "one for each"),
        ("kl_terms", "input_data_ranges", "((0, 1),) * 3", "each of the 2 inputs"),
        ("blend", "attributes2", "{'coef': [1, 2, 3]}", "names 'coef'"),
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


@pytest.mark.parametrize("depth", ["7", "[7]", "(7,)"])
def test_indices_span_the_depth_however_it_is_written(depth):
    cells = {"input_shapes": "((999,), (1,), (1,), (1,))", "attributes": f"{{'depth': {depth}}}"}
    assert golden(cases=save_one("labels", **cells, output_shapes="")) == 0
    assert {*np.fromfile("data/labels/input_0_int64.bin", np.int64)} == {*range(-1, 8)}
