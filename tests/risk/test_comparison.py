import re

import numpy as np
import polars as pl
import pytest

from reports.text.comparison import format_comparison
from volatility.comparison import compare_models, confidence_set

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROW = pl.int_range(pl.len()).over("symbol")


def misjudged(forecasts, name, factor):
    return forecasts.with_columns(pl.col("^volatility.*$") * factor, model=pl.lit(name))


def compare(*forecasts):
    rows = pl.concat(forecasts).sort("symbol", "model", "as_of")
    models = [each["model"][0] for each in forecasts]
    return compare_models(rows.partition_by("symbol"), models, sorted(set(rows["symbol"])))


def lines(*forecasts):
    return [" ".join(line.split()) for line in format_comparison(compare(*forecasts)).splitlines()]


def test_models_are_compared_on_the_same_sessions(simulate):
    right, early = simulate(6, 600, model="right"), ROW < 300
    # A calm spell that only the worse model was scored on gives it the lower mean loss.
    calm = pl.when(early).then(0.01).otherwise(1.0)
    wrong = misjudged(right, "wrong", 2).with_columns(
        pl.col("^volatility.*$", "daily_return") * calm
    )
    stopped = (pl.col("symbol") == "S0000") & (ROW >= 330)
    title, _, _, first, second, *verdicts = lines(wrong.filter(~stopped), right.filter(~early))
    assert title == (
        "Ranking by QLIKE, on the same 1,500 forecasts of 5 symbols, made from 2001-10-28 to "
        "2002-08-23 (1 left out, for too few sessions in common)"
    )
    assert first.startswith("1 right 1.00 5 ")
    assert second.startswith("2 wrong 2.00 0 ")
    assert [verdict.partition(" (p = 0.0")[0] for verdict in verdicts] == [
        f"Next {horizon}: right is better than wrong"
        for horizon in ("session", "5 sessions", "21 sessions")
    ]


def test_too_few_sessions_in_common_give_no_ranking(simulate):
    brief = simulate(2, 29, model="right")
    assert lines(brief, misjudged(brief, "wrong", 2)) == [
        "Not ranked: right and wrong have not been scored on the same 30 sessions or more of "
        "S0000, S0001."
    ]
    nothing = compare_models([brief.clear()], ["right", "wrong"], ["S0000"])
    assert format_comparison(nothing).startswith("Not ranked")


def test_two_names_for_one_model_tie(simulate):
    right = simulate(3, 100, model="right")
    twin = misjudged(right, "twin", 1 + 1e-14)
    assert "Next session: no real difference between right and twin (p = 1.000)." in lines(
        right, twin
    )
    _, _, _, *ranking, verdict, _, month = lines(right, twin, misjudged(right, "wrong", 3))
    assert [line.split()[2] for line in ranking] == ["1.50", "1.50", "3.00"]
    assert re.search(r"right and twin \(p = 1.000\); wrong \(p = 0.0\d+\) is worse.$", verdict)
    assert month == "Next 21 sessions: too few dates to tell; that takes 210."


def test_copies_of_a_symbol_add_no_evidence(simulate):
    """Symbols that move together count as one, and the resampling is seeded."""
    one = simulate(1, 200)
    errors = np.exp(np.random.default_rng(1).normal(0, 0.2, (2, one.height)))
    models = [misjudged(one, name, error) for name, error in zip("ab", errors, strict=True)]
    copies = [
        pl.concat(model.with_columns(symbol=pl.lit(f"C{copy}")) for copy in range(40))
        for model in models
    ]
    p_values = compare(*models).p_values
    assert compare(*copies).p_values == p_values
    assert 0 < min(p_values[1].values()) < 1


def test_chance_seldom_passes_for_a_difference_over_few_overlapping_horizons():
    daily = np.random.default_rng(2).normal(size=(100, 250, 2))
    monthly = np.lib.stride_tricks.sliding_window_view(daily, 21, axis=1).mean(axis=-1)
    # At the level of 5%, 5 are expected, with a deviation of 2.2.
    assert sum(min(confidence_set(losses, 21)) < 0.05 for losses in monthly) <= 9
