"""The report's files, as text."""

import base64
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reports.site import labels
from reports.site.attention import Attention
from reports.site.chart_data import ChartData
from reports.site.front_page import front_page
from reports.site.output_files import (
    FRONT_PAGE,
    SYMBOL_PAGE,
    data_of,
    page_of_portfolio,
    shortcut_of,
    write_files,
)
from reports.site.portfolio_page import portfolio_page
from reports.site.symbol_page import symbol_page
from reports.site.symbol_results import SymbolResults
from reports.text.backtests import WANTED_FORECASTS
from reports.text.formatting import counted, printable, printable_lines, some_of
from reports.text.portfolios import money
from reports.text.reasons import reason
from schemas.errors import RunFailedError
from schemas.report import Overview

_HERE = Path(__file__).parent
_PROGRESS_STEPS, _FEWEST_PER_STEP = 20, 50


def write_site(
    folder: Path,
    overview: Overview,
    symbols: Sequence[str],
    results: Iterable[SymbolResults],
    progress: Callable[[str], None],
) -> None:
    """Write the report with the `results` of `symbols`. Other symbols keep the data they have."""
    everyone, named = overview.universe.latest["symbol"].unique().sort(), set(symbols)
    data = {s: data_of(s) for s in everyone if s in named or (folder / data_of(s)).exists()}
    site = _Site(overview, data)
    assets = {f"assets/{path.name}": path for path in sorted((_HERE / "assets").glob("*.*s"))}
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    assets["assets/plotly.min.js"] = Path(str(plotly))
    books = {
        page_of_portfolio(r.latest["portfolio"]): portfolio_page(r) for r in overview.portfolios
    }
    step = max(len(symbols) // _PROGRESS_STEPS, _FEWEST_PER_STEP)

    # Each page comes after all that it links to.
    def files() -> Iterator[tuple[str, str]]:
        for name, path in assets.items():
            yield name, path.read_text(encoding="utf-8")
        for done, own in enumerate(results, 1):
            yield data_of(own.symbol), site.symbol_data(own)
            yield shortcut_of(own.symbol), site.render("shortcut.html", symbol=own.symbol)
            if done % step == 0:
                progress(
                    f"{done / len(symbols):4.0%}  report: {done:,} of {len(symbols):,} symbols"
                )
        yield SYMBOL_PAGE, site.render("symbol_frame.html")
        for name, book in books.items():
            yield name, site.render("portfolio.html", book=book, root="../")
        yield FRONT_PAGE, site.render("front.html", books=books, **front_page(overview))

    names = {FRONT_PAGE, SYMBOL_PAGE, *assets, *books}
    names.update(map(data_of, symbols), map(shortcut_of, symbols))
    write_files(folder, names, files(), complete=len(symbols) == len(everyone))
    if site.failures:
        symbol, error = next(iter(site.failures.items()))
        raise RunFailedError(
            f"The report is at {folder / FRONT_PAGE}, but a bug in volmill kept it from drawing "
            f"{some_of([*site.failures])}. For {symbol}: {error!r}."
        ) from error


class _Site:
    """The templates, and what all pages share."""

    def __init__(self, overview: Overview, data: dict[str, str]) -> None:
        self.failures: dict[str, Exception] = {}
        self.attention = Attention(overview)
        self.newest = overview.state.as_of or date.min
        self.edition = {
            "snapshot": overview.snapshot,
            "built": f"{overview.built_at:%Y-%m-%d %H:%M %Z}",
        }
        self.templates = _templates()
        self.templates.globals |= {
            "root": "",
            "project": overview.name,
            "built_at": overview.built_at,
            "edition": self.edition,
            "historical": overview.state.is_historical,
            "attention": self.attention,
            "data_files": data,
        }

    def render(self, template: str, charts: ChartData | None = None, **variables: Any) -> str:
        """A page, or a part of one."""
        return self.templates.get_template(template).render(variables, charts=charts or ChartData())

    def symbol_data(self, results: SymbolResults) -> str:
        """A script, since a page that is opened from a file may load nothing else."""
        charts = ChartData()
        try:
            with np.errstate(all="ignore"):  # what overflows is drawn as missing
                variables = symbol_page(results, self.attention, self.newest)
            text = self.render("symbol.html", charts, **variables)
        except Exception as error:  # one symbol never stops the rest
            self.failures[results.symbol] = error
            text = self.render("symbol_failure.html", symbol=results.symbol, error=repr(error))
        deflated = base64.b64encode(zlib.compress(text.encode(), 3)).decode()
        fields = self.edition | {"text": deflated, "numbers": charts.packed()}
        return f"showSymbol({json.dumps(fields)});\n"


def address(symbol: str, model: str | None = None) -> str:
    """A symbol's page, from the report's folder."""
    return f"{SYMBOL_PAGE}?symbol={quote(symbol, safe='')}" + (f"&model={model}" if model else "")


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    filters = (
        *(address, page_of_portfolio, counted, money, printable, printable_lines, reason),
        *(labels.alert_action, labels.alert_kind, labels.change, labels.figure, labels.fixed),
        *(labels.p_value, labels.scenario, labels.signed),
    )
    templates.filters |= {function.__name__: function for function in filters}
    templates.globals |= {"statuses": labels.STATUSES, "wanted_forecasts": WANTED_FORECASTS}
    return templates
