"""The kernels' cache, on a copy of the source that a test may edit or lock."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.harness import ROOT

# A variance of 1 that never changes sums to the number of sessions.
FIRST_HORIZON = """
import numpy as np
from volatility.models.projection import _term_structure as kernel

sums = np.empty((1, 5))
kernel(np.array([[1.0, 0, 1, 0, 1]]), np.ones(1), np.array([0]), np.array([1]), True, sums)
print(sums[0, 0], "cached" if kernel.stats.cache_hits else "compiled")
"""


@pytest.fixture
def install(tmp_path):
    for package in "volatility", "schemas":
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, tmp_path / "site" / package, ignore=skipped)
    (tmp_path / "tmp").mkdir(0o700)
    return tmp_path / "site"


@pytest.fixture
def read_only(install):
    """A file in the folder's place stops even root."""
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    return install


def run(install):
    env = {"HOME": os.devnull, "TMPDIR": str(install.parent / "tmp")}
    command = [sys.executable, "-c", FIRST_HORIZON]
    return subprocess.check_output(command, cwd=install, env=env, text=True).strip()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(install):
    assert run(install) == "5.0 compiled"
    edit(install / "volatility/forecasts/status.py", "frozen_price", "still_price")
    assert run(install) == "5.0 cached"
    edit(install / "volatility/arrays.py", "HORIZONS = (5,", "HORIZONS = (3,")
    assert run(install) == "3.0 compiled"
    assert len(list(install.rglob("projection*.nbc"))) == 1


def test_a_read_only_install_with_no_home_caches_in_a_private_folder(read_only):
    assert [run(read_only), run(read_only)] == ["5.0 compiled", "5.0 cached"]
    (folder,) = (read_only.parent / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("fault", ["open", "open parent", "link"])
def test_a_folder_that_others_could_fill_is_not_used(read_only, tmp_path, fault):
    folder = tmp_path / "tmp" / f"volmill-{os.geteuid()}"
    if fault == "link":
        (tmp_path / "elsewhere").mkdir(0o700)
        folder.symlink_to(tmp_path / "elsewhere")
    else:
        folder.mkdir(0o700)
        (folder if fault == "open" else folder.parent).chmod(0o777)
    assert run(read_only) == "5.0 compiled"
    assert not any(folder.iterdir())
