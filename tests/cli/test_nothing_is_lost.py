"""No command costs the user a file, a file's mode or a report, or leaves a draft behind."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import ascend_ops
from tests.support.logit_files import MODEL, compare
from tests.support.processes import HANG_SECONDS, linux_only, output_of, posix_only, run_python

from .commands import CASES, check, contents, copy_goldens_to_outputs, golden, rows, save, save_one

OWN_INPUT = Path("data/quantiles/input_0_float32.bin")


@pytest.fixture(autouse=True)
def _files(_in_a_folder, capsys):
    np.save("model", MODEL)
    np.save("reference", MODEL)
    assert golden(cases=save(rows())) == 0
    copy_goldens_to_outputs()
    capsys.readouterr()


def assert_refused(command, capsys, *words):
    before = contents(".")
    assert command() == 2
    printed = capsys.readouterr()
    assert [word for word in words if word not in printed.err] == [], printed.err
    assert not printed.out
    assert contents(".") == before


each_report = pytest.mark.parametrize(
    "report",
    [
        lambda path: check("--json", path, cases="cases.csv"),
        lambda path: compare("model.npy", "reference.npy", "--json", path),
    ],
    ids=["check", "compare"],
)


@pytest.mark.parametrize(
    "path",
    [
        "cases.csv",
        "data/../cases.csv",
        "data/.ascend-ops.json",
        str(OWN_INPUT),
        "data/quantiles/golden_0_float32__shape_1000.bin",
        "data/blend/input_0_float16.bin",
        "outputs/quantiles.bin",
        "outputs/quantiles.npy",
        "outputs/blend.bin",
    ],
)
def test_a_report_replaces_no_file_of_any_case(path, capsys):
    options = "--only", "quantiles", "--json", path
    assert_refused(lambda: check(*options, cases="cases.csv"), capsys, "is one of the inputs")


@posix_only
@each_report
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_nor_an_input_under_another_name(report, link, capsys):
    link("cases.csv", "a.json")
    link("model.npy", "b.json")
    assert sorted(map(report, ["a.json", "b.json"])) == [0, 2]
    assert "is one of the inputs" in capsys.readouterr().err


def test_two_reports_need_two_files(capsys):
    options = "--json", "r.png", "--plot", "data/../r.png"
    assert_refused(lambda: compare("model.npy", "reference.npy", *options), capsys, "--json too")


@posix_only
@each_report
def test_a_report_keeps_its_mode_and_a_read_only_one_is_refused(report, capsys):
    path = Path("report.json")
    path.touch(0o600)
    assert report("report.json") == 0
    assert path.stat().st_mode & 0o777 == 0o600
    capsys.readouterr()
    path.chmod(0o444)
    assert_refused(lambda: report("report.json"), capsys, "report.json: is read-only")


@linux_only
@each_report
def test_an_unwritable_folder_is_found_first(report, capsys):
    """Not even root can write in /proc."""
    assert_refused(lambda: report("/proc/r.json"), capsys, "/proc/r.json: its folder cannot be")


@posix_only
@each_report
def test_a_link_and_a_pipe_are_written_through(report):
    Path("link.json").symlink_to("real.json")
    os.mkfifo("pipe.json")
    reader = os.open("pipe.json", os.O_RDONLY | os.O_NONBLOCK)
    assert [report("link.json"), report("pipe.json")] == [0, 0]
    with os.fdopen(reader) as pipe:
        assert pipe.read() == Path("real.json").read_text()
    assert Path("link.json").is_symlink()
    assert Path("pipe.json").is_fifo()


def test_golden_replaces_what_it_wrote_whatever_the_seed_or_the_case():
    assert [golden("--seed", seed) for seed in "120"] == [0, 0, 0]
    assert golden(cases=save_one("quantiles", output_dtypes="float16")) == 0
    assert {*contents("data/quantiles")} == {OWN_INPUT.name, "golden_0_float16__shape_1000.bin"}


@pytest.mark.parametrize("record", [None, "[", "{}"])
def test_without_a_record_it_replaces_what_it_would_write(record, capsys):
    golden("--seed", "7")
    capsys.readouterr()
    path = Path("data/.ascend-ops.json")
    path.write_text(record) if record else path.unlink()
    assert_refused(lambda: golden("--seed", "8"), capsys, "--force")
    assert golden("--seed", "7") == 0


@pytest.mark.parametrize(
    "name", [OWN_INPUT.name, "golden_0_float32__shape_1000.bin", "input_0_mine.pt", "notes.txt"]
)
def test_golden_replaces_the_users_own_file_only_if_forced(name, capsys):
    before = contents("data")
    OWN_INPUT.with_name(name).write_bytes(bytes(4000))
    assert_refused(lambda: golden("--seed", "1"), capsys, name, "--force")
    assert golden("--force") == 0
    assert contents("data") == before


@posix_only
def test_goldens_files_keep_their_modes_and_a_read_only_one_is_refused(capsys):
    OWN_INPUT.chmod(0o600)
    assert golden("--seed", "1") == 0
    assert OWN_INPUT.stat().st_mode & 0o777 == 0o600
    capsys.readouterr()
    OWN_INPUT.chmod(0o444)
    assert_refused(golden, capsys, f"{OWN_INPUT}: is read-only")


def test_not_even_force_replaces_the_case_list(capsys):
    cases = Path("cases.csv").rename("data/blend/cases.csv")
    assert_refused(lambda: golden("--force", cases=cases), capsys, "lies in a case's folder")


def start(*arguments, **streams):
    root = str(Path(ascend_ops.__file__).parents[1])
    paths = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "ascend_ops", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": paths}, **streams)


@posix_only
def test_the_report_is_written_though_nobody_reads_what_is_printed():
    reader, writer = os.pipe()
    os.close(reader)
    options = "--data", "data", "--outputs", "outputs", "--json", "report.json"
    with start("check", CASES, *options, stdout=writer, stderr=subprocess.PIPE) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert json.loads(Path("report.json").read_text())["counts"]["passed"] == 5


@linux_only
def test_a_report_and_what_is_printed_can_share_a_file():
    options = "--reference", "reference.npy", "--json", "/dev/stdout"
    with Path("both.txt").open("w") as file:
        assert start("compare", "model.npy", *options, stdout=file).wait() == 0
    text = Path("both.txt").read_text()
    report, end = json.JSONDecoder().raw_decode(text, start_of_report := text.index("{"))
    assert report["format"] == 1
    assert "KL" in text[:start_of_report] + text[end:]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_no_draft_and_no_traceback(name):
    before, number = contents("data"), getattr(signal, name)
    cases = save_one("kl_mean", input_shapes="((200000, 1), (200000,))")  # many minutes' work
    previous = signal.signal(number, signal.SIG_DFL)  # A background job inherits SIGINT ignored.
    with start("golden", cases, "--data", "data", stderr=subprocess.PIPE) as process:
        signal.signal(number, previous)
        deadline = time.monotonic() + HANG_SECONDS
        while not any(Path("data").glob(".ascend-ops-*/new/golden*")):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + number)
    assert contents("data") == before
    assert not any(Path("data").glob(".ascend-ops-*"))


@posix_only
def test_ctrl_c_while_the_package_is_imported_shows_no_traceback():
    process = run_python("""
import signal, sys
from _ascend_ops_launcher import launch
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, what: what[:1] == ("numpy",) and signal.raise_signal(signal.SIGINT))
launch()""")
    assert (process.stderr, process.returncode) == ("", -signal.SIGINT)


def test_importing_the_library_installs_no_signal_handler():
    code = """
import signal
def handlers():
    return [*map(signal.getsignal, [signal.SIGINT, signal.SIGTERM])]
before = handlers()
import ascend_ops._cli
print(handlers() == before)"""
    assert output_of(code) == "True"
