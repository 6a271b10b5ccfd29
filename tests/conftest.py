"""One Prefect server on loopback for each test process, started when first needed."""

import os
import shutil
import subprocess
import tempfile

import pytest

from tests.harness import BIN, Mill, free_port, is_listening, wait_until

# Prefect reads these when it is imported, which collecting the tests does.
PORT = free_port()
PREFECT_HOME = tempfile.mkdtemp(prefix="volmill-tests-")
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_HOME=PREFECT_HOME,
    PREFECT_API_URL=f"http://127.0.0.1:{PORT}/api",
    PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
)


def pytest_unconfigure():
    shutil.rmtree(PREFECT_HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def prefect_server():
    command = [BIN / "prefect", "server", "start", "--port", str(PORT), "--no-ui", "--no-services"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(PORT))
            yield os.environ["PREFECT_API_URL"]
            from prefect.events.worker import EventsWorker
            from prefect.logging.handlers import APILogWorker

            APILogWorker.drain_all()
            EventsWorker.drain_all()
        finally:
            server.terminate()


@pytest.fixture
def mill(prefect_server, tmp_path):
    return Mill(tmp_path / "project")
