"""How `status` counts the sessions that the results are behind."""

from datetime import date
from types import SimpleNamespace

import polars as pl
import pytest

from reports.text.problems import late_results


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
    schedule = {"target_date": date(2024, 12, 23), "week_mask": week_mask, "calendar": calendar}
    state = SimpleNamespace(as_of=date(2024, 12, 20), schedules=pl.DataFrame([schedule]))
    texts = [problem.text for problem in late_results(state, date(2024, 12, 30), allowed)]
    assert [said in text for text in texts] == ([True] if said else [])
