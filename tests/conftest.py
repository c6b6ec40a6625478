"""Fixtures that change process-wide settings and put them back."""

import os
import tempfile

import pytest

import ascend_ops
from ascend_ops import _ascend_ops
from tests.support.cache import FOLDER_VARIABLE


def pytest_configure(config):
    """Give the run a folder for its references, unless CI or xdist's controller has."""
    if FOLDER_VARIABLE not in os.environ:
        folder = tempfile.TemporaryDirectory()
        os.environ[FOLDER_VARIABLE] = folder.name
        config.add_cleanup(folder.cleanup)


@pytest.fixture(params=ascend_ops.runtime_info()["available_isas"])
def isa(request):
    """Run the test once on each instruction set that this CPU has, and give it the name."""
    before = ascend_ops.runtime_info()["isa"]
    _ascend_ops.select_isa(request.param)
    yield request.param
    _ascend_ops.select_isa(before)


@pytest.fixture
def threads():
    """Give the test a function that sets the thread count until the test ends."""
    before = ascend_ops.get_num_threads()
    yield ascend_ops.set_num_threads
    ascend_ops.set_num_threads(before)


@pytest.fixture
def _in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
