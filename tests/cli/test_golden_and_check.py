"""`ascend-ops golden` and `ascend-ops check`, from a case list to a verdict."""

import gc
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import scipy.special

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp
from tests.support.memory import MIB, growth_during
from tests.support.processes import isolated, linux_only

from .commands import CASES, NAMES, check, contents, copy_goldens_to_outputs, golden, save_one

pytestmark = [pytest.mark.usefixtures("_in_a_folder"), pytest.mark.filterwarnings("error")]


@pytest.fixture
def _with_outputs(_in_a_folder, capsys):
    assert golden() == 0
    copy_goldens_to_outputs()
    capsys.readouterr()


def load(case, stem):
    (path,) = Path("data", case).glob(f"{stem}_*")
    return np.fromfile(path, path.stem.split("_")[2])


def test_the_files_are_laid_out_as_the_kit_wants(capsys):
    assert golden() == 0
    sizes = {name: len(data) for name, data in contents("data").items()}
    assert {name: size for name, size in sizes.items() if name[:4] in ("kl_m", "labe")} == {
        "kl_mean/input_0_bfloat16.bin": 1998,
        "kl_mean/input_1_bfloat16.bin": 1998,
        "kl_mean/golden_0_bfloat16__shape_1.bin": 2,
        "labels/input_0_int64.bin": 80,
        "labels/input_1_int32.bin": 4,
        "labels/input_2_int8.bin": 1,
        "labels/input_3_int8.bin": 1,
        "labels/golden_0_int8__shape_5x7x2.bin": 70,
    }
    assert sorted(path.name for path in Path("data").iterdir()) == [
        ".ascend-ops.json",
        *sorted(NAMES),
    ]
    assert "5 written, 2 skipped (1 disabled, 1 of other operators)" in capsys.readouterr().out


def test_the_goldens_are_right():
    golden()
    x, p = (load("kl_terms", f"input_{i}").astype(float).reshape(-1, 8) for i in range(2))
    terms = scipy.special.rel_entr(p, np.exp(x)).ravel()
    assert_within_ulp(load("kl_terms", "golden_0"), terms, 0.5001)
    x, t = (load("kl_mean", f"input_{i}").astype(float) for i in range(2))
    assert_within_ulp(load("kl_mean", "golden_0"), [np.mean(np.exp(t) * (t - x))], 0.5001)
    quantiles = scipy.special.ndtri(load("quantiles", "input_0").astype(float))
    assert_within_ulp(load("quantiles", "golden_0"), quantiles, 0.5001)
    a, b, c = (load("blend", f"input_{i}").astype(float) for i in range(3))
    assert_within_ulp(load("blend", "golden_0"), a / 2 - b + 2 * c, 0.5)
    is_on = load("labels", "input_0").reshape(5, 1, 2) == np.arange(7)[:, None]
    assert load("labels", "golden_0").tolist() == np.where(is_on, 3, -1).ravel().tolist()


@pytest.mark.parametrize(
    ("ranges", "holds"),
    [
        ("((0.25, 0.5, -3),)", lambda x: {0.25, 0.5, -3} < {*x} and x[x > -3].min() == 0.25),
        ("((nan, nan),)", lambda x: np.isnan(x).all()),
        ("(float('inf'), inf)", lambda x: np.isposinf(x).all()),
        ("((-inf, inf),)", lambda x: np.isinf(x).any() and 0.2 < np.mean(abs(x) < 1) < 0.8),
        ("", lambda x: (x.min(), x.max(), len({*x}) > 900) == (0, 1, True)),
    ],
)
def test_ranges(ranges, holds):
    assert golden(cases=save_one("quantiles", input_data_ranges=ranges)) == 0
    assert holds(load("quantiles", "input_0"))


def test_a_one_hot_case_that_gives_no_values_can_fail():
    ranges = "(None, (7, 7), None, None)"
    cells = {"input_shapes": "((99,), (), (), ())", "attributes": "", "input_data_ranges": ranges}
    assert golden(cases=save_one("labels", **cells, output_shapes="((99, 3),)")) == 2
    cases = save_one("labels", **cells, output_shapes="")
    for seed in range(12):
        assert golden("--seed", str(seed), cases=cases) == 0
        assert load("labels", "input_2") > load("labels", "input_3")
        assert {*load("labels", "input_0")} == {*range(-1, 8)}


def test_a_cases_values_follow_from_the_seed_and_its_name_alone():
    golden()
    golden("--only", "kl_*", data="some")
    golden("--seed", "1", data="other")
    some = {name: data for name, data in contents("some").items() if name.endswith(".bin")}
    assert len(some) == 6
    assert some.items() < contents("data").items()
    assert contents("other")["blend/input_0_float16.bin"] not in contents("data").values()
    assert len({*contents("data/blend").values()}) == 4


@linux_only
def test_no_file_is_mapped_when_its_folder_moves_which_windows_would_refuse(monkeypatch):
    mapped, replace = [], Path.replace

    def look_then_replace(draft, path):
        mapped.append(str(draft.absolute()) in Path("/proc/self/maps").read_text())
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", look_then_replace)
    gc.disable()
    try:
        assert golden() == 0
    finally:
        gc.enable()
    assert mapped
    assert not any(mapped)


def test_an_interrupted_case_leaves_nothing(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr("ascend_ops._cann.case_folders.terms_of", interrupt)
    assert golden() == 130
    assert not any(Path("data").iterdir())


@pytest.mark.parametrize("name", ["../up", "/root", "..", "a\\b", "用例", "x" * 300, "\x1b[2J"])
def test_a_name_cannot_lead_outside_the_folders(name, capsys):
    cases = save_one("blend", testcase_name=name)
    assert golden(cases=cases) == 0
    (folder,) = Path("data").glob("[!.]*")
    assert folder.name.endswith(hashlib.sha256(name.encode()).hexdigest()[:12])
    assert len(contents("..")) == len(contents(folder)) + 2  # the list and the record
    copy_goldens_to_outputs()
    assert check(cases=cases) == 0
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.usefixtures("_with_outputs")
def test_a_failure_is_diagnosed_and_the_rest_pass(capsys):
    assert check() == 0
    result = np.fromfile("outputs/blend.bin", np.float16)
    result[-6:] = np.nan
    result.tofile("outputs/blend.bin")
    assert check("--json", "report.json") == 1
    printed = capsys.readouterr().out
    assert "FAIL  blend" in printed
    assert "all are among the last 6 elements" in printed
    assert printed.endswith(
        "4 passed, 1 failed, 0 not checked, 2 skipped (1 disabled, 1 of other operators)\n"
    )
    report = json.loads(Path("report.json").read_text(), parse_constant=pytest.fail)
    assert (report["format"], report["standard"]) == (1, "bound")
    assert report["counts"] == {"passed": 4, "failed": 1, "error": 0, "skipped": 2}
    expected = {"name": "blend", "failures": 6, "worst_index": [3, 64], "max_ulp": None}
    assert expected.items() <= report["cases"][3].items()


@pytest.mark.usefixtures("_with_outputs")
def test_the_standard_decides_and_close_takes_the_lists_tolerances(capsys):
    (np.fromfile("outputs/kl_mean.bin", np.uint16) + np.uint16(1)).tofile("outputs/kl_mean.bin")
    assert [check("--standard", name) for name in ("bound", "mixed", "close")] == [1, 0, 0]
    strict = save_one("kl_mean", precision_tolerances="")
    assert check("--standard", "close", cases=strict) == 1
    assert "by close, the count outside the tolerance is 1, with" in capsys.readouterr().out
    lax = save_one("kl_mean", precision_tolerances="", absolute_precision="0,5")
    assert check("--standard", "close", cases=lax) == 0


@pytest.mark.usefixtures("_with_outputs")
def test_npy_outputs():
    for name, change in [
        ("kl_mean", lambda array: array.reshape(())),
        ("blend", lambda array: np.asfortranarray(array.reshape(4, 70).astype(">f2"))),
        ("labels", lambda array: array),
    ]:
        np.save(f"outputs/{name}.npy", change(load(name, "golden_0")))
        assert check("--only", name) == 2
        Path(f"outputs/{name}.bin").unlink()
    assert check() == 0


def _as_npy(array, cut=None, copies=1):
    Path("outputs/blend.bin").unlink()
    np.save("outputs/blend.npy", array)
    Path("outputs/blend.npy").write_bytes(Path("outputs/blend.npy").read_bytes()[:cut] * copies)


@pytest.mark.usefixtures("_with_outputs")
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: Path("outputs/blend.bin").unlink(), "blend.bin: no such file"),
        (lambda: Path("outputs/blend.bin").write_bytes(b"12"), "blend.bin: has 2 bytes"),
        (lambda: Path("data/blend/input_2_float16.bin").unlink(), "input_2_float16.bin: no such"),
        (lambda: _as_npy(np.ones((4, 70), "f4")), "blend.npy: holds float32"),
        (lambda: _as_npy(np.ones((4, 70), ao.bfloat16)), "blend.npy: holds bfloat16"),
        (lambda: _as_npy(np.ones((70, 4), "f2")), "of shape (70, 4)"),
        (lambda: _as_npy(np.ones((4, 70), "f2"), -1), "blend.npy: is no whole .npy file"),
        (lambda: _as_npy(np.ones((4, 70), "f2"), 0), "blend.npy: is no whole .npy file"),
        (lambda: _as_npy(np.zeros(1, [("(" * 99, "f2")]), 99), "blend.npy: is no whole .npy file"),
        (lambda: _as_npy(np.ones((4, 70), "f2"), copies=2), "blend.npy: holds 2 arrays"),
        (lambda: _as_npy(np.array([print])), "blend.npy: is no whole .npy file"),
    ],
)
def test_a_bad_file_is_named_and_the_other_cases_run(spoil, message, capsys):
    spoil()
    assert check() == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert message in line
    assert line.endswith("expected 560 bytes, for float16 of shape (4, 70)")
    assert "4 passed, 0 failed, 1 not checked" in printed.out


@pytest.mark.usefixtures("_with_outputs")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "sum"], "no case of kl_div_v2"),
        (["--only", "later"], "1 disabled"),
        (["--outputs", "elsewhere"], "elsewhere: --outputs must name a folder"),
        (["--json", "no/report.json"], "report.json: --json must name a file"),
    ],
)
def test_checking_nothing_is_no_pass(options, message, capsys):
    assert check(*options) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("quantiles", {"input_shapes": "((0, 3),)", "output_shapes": "ELEWISE"}),
        ("quantiles", {"input_shapes": "((),)", "output_shapes": "((),)", "op_name": "Ndtri"}),
        (
            "kl_mean",
            {"input_shapes": "[[3, 50000], [1]]", "output_shapes": "", "output_dtypes": ""},
        ),
        ("blend", {"input_shapes": "((4, 70), (4, 70))", "attributes": "{'mode': 2, 'N': 2}"}),
        ("labels", {"attributes": "{'axis': 1}", "input_dtypes": "(int32, int32, bool, bool)"}),
    ],
)
def test_other_forms_of_a_case(name, cells):
    cases = save_one(name, **cells)
    assert golden(cases=cases) == 0
    copy_goldens_to_outputs()
    assert check(cases=cases) == 0


def test_the_module_is_the_same_program():
    process = subprocess.run(
        [sys.executable, "-m", "ascend_ops", "golden", CASES.with_name("none.csv"), "--data", "."],
        cwd=Path(ao.__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 2
    assert process.stderr.endswith("none.csv: No such file or directory\n")
    assert process.stderr.count("\n") == 1


@linux_only
@pytest.mark.memory
@isolated
def test_large_files_are_read_in_pieces():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shape = f"(({2**24},),)"
        cells = {"input_shapes": shape, "output_shapes": shape, "input_dtypes": "float64"}
        cases = save_one("quantiles", **cells)
        for command in (golden, check):
            growth, status = growth_during(command, cases=cases)
            assert (status, growth < 80 * MIB) == (0, True)
            copy_goldens_to_outputs()
