"""Commands with Prefect left out, which makes thousands of them affordable."""

import logging
from concurrent.futures import Future
from contextlib import nullcontext
from types import SimpleNamespace
from uuid import uuid4

import pytest

from tests.harness import Mill


@pytest.fixture
def no_prefect(monkeypatch):
    from prefect import Flow, Task

    from flows.runners import Workers
    from tasks.fit import fit_batch

    context = SimpleNamespace(id=None, run_count=1)

    def call_flow(flow, return_state, **parameters):
        context.id, outcome = str(uuid4()), Future()
        try:
            outcome.set_result(flow.fn(**parameters))
        except Exception as error:
            outcome.set_exception(error)
        details = SimpleNamespace(flow_run_id=context.id)
        return SimpleNamespace(
            result=outcome.result, data=outcome.exception(), state_details=details
        )

    workers = Workers(lambda inputs: SimpleNamespace(result=lambda: fit_batch.fn(inputs)), 1)
    monkeypatch.setattr(Flow, "__call__", call_flow)
    monkeypatch.setattr(Task, "__call__", lambda task, *given, **named: task.fn(*given, **named))
    for name, stand_in in {
        "volmill.launch.prepare_connection": lambda _: nullcontext,
        "flows.running.flow_run": context,
        "flows.steps.start_workers": lambda _: nullcontext(workers),
        "flows.job.leave_summary": lambda *_: None,
        "flows.backfill.leave_summary": lambda *_: None,
        "flows.batches.create_progress_artifact": lambda *_, **__: None,
        "flows.batches.update_progress_artifact": lambda *_: None,
        "flows.batches.get_run_logger": logging.getLogger,
        "tasks.progress.get_run_logger": logging.getLogger,
        "os.fsync": lambda _: None,
    }.items():
        monkeypatch.setattr(name, stand_in)
    return context


@pytest.fixture
def mill(no_prefect, tmp_path):
    mill = Mill(tmp_path / "project")
    mill.configure('[[sources]]\npath = "prices"\n')
    return mill
