"""The `backtests` table as text: one symbol's tests, and a pooled overview."""

from collections.abc import Iterator

import polars as pl

from reports.text.formatting import counted, format_table, printable

SIGNIFICANCE = 0.05
WANTED_FORECASTS = 250  # for a test to mean much
WHOLE_HISTORY = "whole history"

MEASURES = {
    "value_at_risk_95": "VaR 95%",
    "value_at_risk_99": "VaR 99%",
    "expected_shortfall_975": "ES 97.5%",
    "short_value_at_risk_95": "Short VaR 95%",
    "short_value_at_risk_99": "Short VaR 99%",
    "short_expected_shortfall_975": "Short ES 97.5%",
    "volatility": "Volatility",
    "volatility_5d": "Volatility, 5 sessions",
    "volatility_21d": "Volatility, 21 sessions",
}
_HORIZONS = {
    "volatility": "",
    "volatility_5d": " over 5 sessions",
    "volatility_21d": " over 21 sessions",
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

TEST = pl.col("test").str.replace(r"(_\d+d)?(_250)?$", "")  # without its horizon and sample
READING_ORDER = pl.col("measure").cast(pl.Enum([*MEASURES])), TEST.cast(pl.Enum([*TESTS]))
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


def format_symbols(tests: pl.DataFrame, whole: str = WHOLE_HISTORY) -> list[str]:
    """A section for each symbol, model and sample."""
    sections = []
    for (symbol, model), sample, rows in split_samples(tests, "symbol", "model", whole=whole):
        table = rows.select(
            pl.col("measure").replace(MEASURES),
            TEST.replace(TESTS),
            "breaches",
            fixed("expected_breaches", 1).alias("expected"),
            fixed("statistic", 3),
            fixed("p_value", 4),
            verdict=VERDICT,
        )
        losses = [
            f"Mean QLIKE {row['qlike']:.4f}, against EWMA's {row['ewma_qlike']:.4f}"
            f"{_HORIZONS[row['measure']]}."
            for row in rows.filter(_AGAINST_EWMA).iter_rows(named=True)
        ]
        title = f"{printable(symbol)}, {printable(model)}, {sample}: {_extent(rows)}"
        sections.append("\n".join([title, format_table(table), *losses]))
    return sections


def format_overview(tests: pl.DataFrame, whole: str = WHOLE_HISTORY) -> list[str]:
    """A section for each model and sample, pooled over the symbols."""
    sections = []
    for (model,), sample, rows in split_samples(tests, "model", whole=whole):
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
            *(fixed(pl.col(rate) * 100, 2, "%") for rate in ("breached", "expected")),
            share=fixed(100 * (pl.col("failing") / pl.col("tested")).fill_nan(None), 1, "%"),
        )
        zones = rows.filter(measure="value_at_risk_99")["zone"]
        lights = ", ".join(
            f"{(zones == zone).sum():,} {zone}" for zone in ("green", "yellow", "red")
        )
        wins = (
            rows.filter(_AGAINST_EWMA)
            .group_by("measure", maintain_order=True)
            .agg((pl.col("qlike") < pl.col("ewma_qlike") - 1e-9).sum(), pl.len())
        )
        below = ", ".join(f"{won:,} of {n:,}{_HORIZONS[name]}" for name, won, n in wins.iter_rows())
        symbols = counted(rows["symbol"].n_unique(), "symbol")
        sections.append(
            f"{printable(model)}, {sample}: {symbols}, {_extent(rows)}\n{format_table(table)}\n"
            f"Basel zones at 99%: {lights}.\nQLIKE is below EWMA's on {below or 0}."
        )
    if sections:
        sections.append(
            f"A symbol fails at p < {SIGNIFICANCE}, so about one in twenty fails by chance. "
            "`volmill backtest SYMBOL` shows one."
        )
    return sections


def split_samples(
    tests: pl.DataFrame, *key: str, whole: str = WHOLE_HISTORY
) -> Iterator[tuple[tuple[str, ...], str, pl.DataFrame]]:
    """Each group's samples in reading order, without a recent one that repeats the whole."""
    for names, group in tests.sort(*key, *READING_ORDER).group_by(key, maintain_order=True):
        every, recent = group.filter(sample="all"), group.filter(sample="last_250")
        labels = tuple(map(str, names))
        yield labels, whole, every
        if 0 < recent["n_obs"].sum() < every["n_obs"].sum():
            yield labels, "last 250 sessions", recent


def _extent(rows: pl.DataFrame) -> str:
    scored = pl.col("n_obs").filter(TEST == "kupiec", measure="value_at_risk_99").sum()
    count, first, last = rows.select(scored, pl.min("first_as_of"), pl.max("last_as_of")).row(0)
    return f"{counted(count, 'forecast')} made from {first} to {last}"


def fixed(number: str | pl.Expr, places: int, unit: str = "") -> pl.Expr:
    """`number` as text with a fixed number of decimals, aligned to the right."""
    value = pl.col(number) if isinstance(number, str) else number
    text = value.map_elements(lambda x: f"{x:.{places}f}{unit}", return_dtype=pl.String)
    return text.str.pad_start(text.str.len_chars().max().clip(lower_bound=9))
