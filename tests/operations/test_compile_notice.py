"""Only real compilation is announced."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import numba

from volatility.compile_events import on_first_compile


def double(x):
    return 2 * x


def test_one_notice_for_what_the_cache_lacks(tmp_path, monkeypatch):
    def notices(cache):
        calls = []
        with on_first_compile(lambda: calls.append(1)):
            kernel = numba.njit(double, cache=cache)
            assert (kernel(1), kernel(0.5)) == (2, 1.0)
        return len(calls)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [notices(True), notices(True), notices(False)] == [1, 0, 0]


def test_a_plain_thread_that_compiles_reports_to_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    run, seen = ContextVar("run"), []
    run.set("tonight's")
    with on_first_compile(lambda: seen.append(run.get())), ThreadPoolExecutor() as threads:
        assert threads.submit(numba.njit(double, cache=True), 1).result() == 2
    assert seen == ["tonight's"]
