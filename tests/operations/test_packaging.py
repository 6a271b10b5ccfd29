"""A wheel, built from the source archive, holds all that the commands need."""

import os
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.harness import BIN, ROOT

PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]
USE_IT = """
from pathlib import Path
from volmill.main import main

assert main(["init"]) == 0
from volmill.deployments import DECLARATIONS_PATH, declared_deployments

print(*(deployment.name for deployment in declared_deployments()))
print(DECLARATIONS_PATH)
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [BIN / "uv", "build", "--quiet", "--python", sys.executable, "--out-dir", folder]
    subprocess.run([*build, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_in(root):
    return {
        str(path.relative_to(root))
        for package in PACKAGES
        for path in (root / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_every_file_and_no_stray_package(unpacked):
    assert files_in(unpacked) == files_in(ROOT) | {"volmill/prefect.yaml"}
    assert {path.name for path in unpacked.iterdir() if not path.suffix} == set(PACKAGES)


def test_the_wheel_makes_a_project_and_its_deployments(unpacked, tmp_path):
    env = os.environ | {"PYTHONPATH": str(unpacked)}
    command = [sys.executable, "-c", USE_IT]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    expected = ["nightly backfill", str(unpacked / "volmill/prefect.yaml")]
    assert done.stdout.splitlines()[1:] == expected, done.stderr
