"""How `status` counts the sessions that the results are behind."""

from datetime import date
from types import SimpleNamespace

import polars as pl
import pytest

from reports.text.problems import late_results
from schemas.run import Run


@pytest.mark.parametrize(
    ("week_mask", "calendar", "allowed", "said"),
    [
        (0b0011111, None, 2, "is 5 sessions old"),  # December 23 to 27
        (0b0011111, "XNYS", 2, "is 4 sessions old"),  # closed on the 25th
        (0b0011111, "XETR", 1, "is 2 sessions old"),  # closed from the 24th to the 26th
        (0b0011111, "XETR", 2, None),
        (0b1111111, None, 2, "is 7 sessions old"),
    ],
)
def test_missed_sessions_follow_the_week_and_the_calendar(week_mask, calendar, allowed, said):
    texts = [problem.text for problem in late(week_mask, calendar, allowed)]
    assert [said in text for text in texts] == ([True] if said else [])


def test_only_a_project_that_was_once_current_is_told_to_run():
    assert [problem.commands for problem in late()] == [("volmill run",)]
    assert [problem.commands for problem in late(is_historical=True)] == [()]


def test_the_gap_is_not_counted_again_beside_a_failed_night():
    failed = Run(run_id="1", flow="nightly", status="failed", message="4 sessions behind")
    (problem,) = late(runs=[failed])
    assert problem.text.startswith("The newest forecast, of 2024-12-20, is out of date.")


def late(week_mask=0b0011111, calendar=None, allowed=2, runs=(), is_historical=False):
    schedule = {"target_date": date(2024, 12, 23), "week_mask": week_mask, "calendar": calendar}
    state = SimpleNamespace(
        as_of=date(2024, 12, 20),
        schedules=pl.DataFrame([schedule]),
        runs=runs,
        is_historical=is_historical,
    )
    return list(late_results(state, date(2024, 12, 30), allowed))
