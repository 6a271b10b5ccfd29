"""The pages and their assets, as text."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reports.site.front_page import Overview, front_page
from reports.site.labels import STATUSES, figure, fixed, p_value, reason
from reports.site.output_files import FRONT_PAGE, page_of, write_files
from reports.site.symbol_page import symbol_page
from reports.text.formatting import counted, printable, printable_lines
from reports.text.portfolios import money
from schemas.report import SymbolReport

_HERE = Path(__file__).parent


def write_site(
    folder: Path, overview: Overview, symbols: Sequence[str], reports: Iterable[SymbolReport]
) -> Path:
    """Write the report, with pages from the `reports` of `symbols`, and return its front page."""
    assets = {f"assets/{path.name}": path for path in sorted((_HERE / "assets").glob("*.*s"))}
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    assets["assets/plotly.min.js"] = Path(str(plotly))
    pages = {symbol: page_of(symbol) for symbol in symbols}
    templates = _templates()
    templates.globals |= {"built_at": overview.built_at, "pages": pages, "statuses": STATUSES}

    def files() -> Iterator[tuple[str, str]]:
        for name, path in assets.items():
            yield name, path.read_text(encoding="utf-8")
        for report in reports:
            content = symbol_page(report, overview.problems)
            yield pages[report.symbol], templates.get_template("symbol.html").render(content)
        yield FRONT_PAGE, templates.get_template("front.html").render(front_page(overview))

    write_files(folder, {FRONT_PAGE, *assets, *pages.values()}, files())
    return folder / FRONT_PAGE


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
    filters = counted, figure, fixed, money, p_value, printable, printable_lines, reason
    templates.filters |= {function.__name__: function for function in filters}
    return templates
