"""The `backtests` table as text: one symbol's tests, a pooled overview, and a ranking of models."""

from collections.abc import Iterator

import polars as pl

from reports.text.formatting import counted, format_table, printable

SIGNIFICANCE = 0.05
WANTED_FORECASTS = 250  # for a test to mean much
_FEWEST_TO_RANK = 30  # forecasts of one symbol

MEASURES = {
    "value_at_risk_95": "VaR 95%",
    "value_at_risk_99": "VaR 99%",
    "expected_shortfall_975": "ES 97.5%",
    "volatility": "Volatility",
}
TESTS = {
    "kupiec": "Kupiec",
    "christoffersen_independence": "Independence",
    "christoffersen_conditional_coverage": "Conditional coverage",
    "traffic_light": "Traffic light",
    "acerbi_szekely": "Acerbi-Szekely",
    "mcneil_frey": "McNeil-Frey",
    "diebold_mariano": "Diebold-Mariano",
}
_SAMPLES = {"all": "whole history", "last_250": "last 250 sessions"}

TEST = pl.col("test").str.strip_suffix("_250")
_SIGNIFICANT = pl.col("p_value") < SIGNIFICANCE
_AGAINST_EWMA = TEST == "diebold_mariano"
FAILS = (
    pl.when(TEST == "traffic_light")
    .then(pl.col("zone") != "green")
    .when(_AGAINST_EWMA)
    .then(_SIGNIFICANT & (pl.col("statistic") > 0))
    .otherwise(_SIGNIFICANT)
)
VERDICT = (
    pl.when(pl.col("zone").is_not_null())
    .then("zone")
    .when(pl.col("p_value").is_null())
    .then(pl.lit("undefined"))
    .when(_AGAINST_EWMA & ~_SIGNIFICANT)
    .then(pl.lit("like EWMA"))
    .when(_AGAINST_EWMA)
    .then(pl.when(FAILS).then(pl.lit("trails EWMA")).otherwise(pl.lit("beats EWMA")))
    .otherwise(pl.when(FAILS).then(pl.lit("fails")).otherwise(pl.lit("passes")))
)


def format_symbols(tests: pl.DataFrame) -> list[str]:
    """A section for each symbol, model and sample."""
    sections = []
    for (symbol, model), sample, rows in split_samples(tests, "symbol", "model"):
        table = rows.select(
            pl.col("measure").replace(MEASURES),
            TEST.replace(TESTS),
            "breaches",
            _fixed("expected_breaches", 1).alias("expected"),
            _fixed("statistic", 3),
            _fixed("p_value", 4),
            verdict=VERDICT,
        )
        losses = [
            f"Mean QLIKE {row['qlike']:.4f}, against EWMA's {row['ewma_qlike']:.4f}."
            for row in rows.filter(_AGAINST_EWMA).iter_rows(named=True)
        ]
        title = f"{printable(symbol)}, {printable(model)}, {sample}: {_extent(rows)}"
        sections.append("\n".join([title, format_table(table), *losses]))
    return sections


def format_overview(tests: pl.DataFrame) -> list[str]:
    """A section for each model and sample, pooled over the symbols."""
    sections = []
    for (model,), sample, rows in split_samples(tests, "model"):
        scored = pl.when(pl.col("breaches").count() > 0).then(pl.sum("n_obs"))
        pooled = rows.group_by(
            pl.col("measure").replace(MEASURES), TEST.replace(TESTS), maintain_order=True
        ).agg(
            breached=pl.sum("breaches") / scored,
            expected=pl.sum("expected_breaches") / scored,
            tested=FAILS.count(),
            failing=FAILS.sum(),
        )
        table = pooled.with_columns(
            *(_fixed(pl.col(rate) * 100, 2, "%") for rate in ("breached", "expected")),
            share=_fixed(100 * (pl.col("failing") / pl.col("tested")).fill_nan(None), 1, "%"),
        )
        zones = rows.filter(measure="value_at_risk_99")["zone"]
        lights = ", ".join(
            f"{(zones == zone).sum():,} {zone}" for zone in ("green", "yellow", "red")
        )
        wins = (rows["qlike"] < rows["ewma_qlike"] - 1e-9).drop_nulls()
        symbols = counted(rows["symbol"].n_unique(), "symbol")
        sections.append(
            f"{printable(model)}, {sample}: {symbols}, {_extent(rows)}\n{format_table(table)}\n"
            f"Basel zones at 99%: {lights}. "
            f"QLIKE is below EWMA's on {wins.sum():,} of {len(wins):,}."
        )
    if sections:
        sections.append(
            f"A symbol fails at p < {SIGNIFICANCE}, so about one in twenty fails by chance. "
            "`volmill backtest SYMBOL` shows one."
        )
    return sections


def rank_models(tests: pl.DataFrame, models: list[str]) -> pl.DataFrame:
    """`models` by their mean rank in QLIKE, best first; no rows if they cannot be compared.

    Losses depend on the period far more than on the model. So a symbol counts only if all the
    models were scored on one span of it: its whole history, or else its last 250 sessions.
    """
    sample, span = ("symbol", "sample"), pl.struct("first_as_of", "last_as_of", "n_obs")
    tests = tests.filter(pl.col("model").is_in(models))
    breaches = tests.filter(TEST == "kupiec", measure="value_at_risk_99").select(
        *sample, "model", "breaches", scored="n_obs"
    )
    alike = (
        tests.filter(_AGAINST_EWMA, pl.col("n_obs") >= _FEWEST_TO_RANK)
        .filter(pl.len().over(sample) == len(models), span.n_unique().over(sample) == 1)
        .filter(pl.col("sample") == pl.col("sample").min().over("symbol"))  # "all" sorts first
        .drop("breaches")
        .join(breaches, on=[*sample, "model"])
    )
    # Rounded, so that two names for one model tie.
    loss = pl.col("qlike").round(9)
    return (
        alike.with_columns(place=loss.rank().over("symbol"), best=loss == loss.min().over("symbol"))
        .group_by("model")
        .agg(
            symbols=pl.len(),
            forecasts=pl.sum("n_obs"),
            mean_rank=pl.mean("place"),
            best_on=pl.sum("best"),
            median_qlike_less_ewma=(pl.col("qlike") - pl.col("ewma_qlike")).median(),
            breached_99=pl.sum("breaches") / pl.sum("scored"),
        )
        .sort("mean_rank", "median_qlike_less_ewma", "model")
    )


def format_ranking(tests: pl.DataFrame, models: list[str]) -> str:
    """The ranking of `models` on the symbols in `tests`, or why there is none."""
    ranking = rank_models(tests, models)
    if ranking.is_empty():
        span = f"the same span of {_FEWEST_TO_RANK} sessions or more"
        return f"Not ranked: {', '.join(models)} have not been scored on {span}."
    table = ranking.select(
        pl.col("mean_rank").rank("min").alias("rank"),
        "model",
        _fixed("mean_rank", 2),
        "best_on",
        _fixed("median_qlike_less_ewma", 4),
        _fixed(pl.col("breached_99") * 100, 2, "%"),
    )
    symbols, forecasts = ranking.select("symbols", "forecasts").row(0)
    others = tests["symbol"].n_unique() - symbols
    title = (
        f"Ranking by QLIKE, on the same {counted(forecasts, 'forecast')} "
        f"of {counted(symbols, 'symbol')}"
    )
    left_out = f" ({others:,} left out, for too few or differing sessions)" if others else ""
    return f"{title}{left_out}\n{format_table(table)}"


def split_samples(
    tests: pl.DataFrame, *key: str
) -> Iterator[tuple[tuple[str, ...], str, pl.DataFrame]]:
    """Each group's samples in reading order, without a recent one that repeats the whole."""
    order = pl.col("measure").cast(pl.Enum([*MEASURES])), TEST.cast(pl.Enum([*TESTS]))
    for names, group in tests.sort(*key, *order).group_by(key, maintain_order=True):
        whole, recent = (group.filter(sample=sample) for sample in _SAMPLES)
        labels = tuple(map(str, names))
        yield labels, _SAMPLES["all"], whole
        if 0 < recent["n_obs"].sum() < whole["n_obs"].sum():
            yield labels, _SAMPLES["last_250"], recent


def _extent(rows: pl.DataFrame) -> str:
    scored = pl.col("n_obs").filter(TEST == "kupiec", measure="value_at_risk_99").sum()
    count, first, last = rows.select(scored, pl.min("first_as_of"), pl.max("last_as_of")).row(0)
    return f"{counted(count, 'forecast')} made from {first} to {last}"


def _fixed(number: str | pl.Expr, places: int, unit: str = "") -> pl.Expr:
    """`number` as text with a fixed number of decimals, aligned to the right."""
    value = pl.col(number) if isinstance(number, str) else number
    text = value.map_elements(lambda x: f"{x:.{places}f}{unit}", return_dtype=pl.String)
    return text.str.pad_start(text.str.len_chars().max().clip(lower_bound=9))
