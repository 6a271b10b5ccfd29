"""Exports to a workbook, CSV and Parquet."""

import zipfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reports.workbook
import warehouse.exports.tables
from schemas.errors import RunFailedError, VolmillError
from schemas.tables.catalog import TABLES
from tests.exports.conftest import FIRST, SECOND, SYMBOLS

PUBLIC = [table.__table__ for table in TABLES if not table.__table__.startswith("_")]


@pytest.fixture(autouse=True)
def small_frames(monkeypatch):
    monkeypatch.setattr(warehouse.exports.tables, "FRAME_ROWS", 500)


def test_a_workbook_has_a_sheet_for_each_table_and_no_formula(project):
    project.export("out/risk.xlsx", *PUBLIC)
    path = project.folder / "out/risk.xlsx"
    sheets = pl.read_excel(path, sheet_id=0, raise_if_empty=False, drop_empty_cols=False)
    assert list(sheets) == [name[:31] for name in PUBLIC]
    columns = ["symbol", "as_of", "volatility", "status"]
    assert_frame_equal(
        sheets["latest"][columns], project.published("latest")[columns], rel_tol=1e-15
    )
    assert sheets["prices"].height == 399 * len(SYMBOLS)
    started = project.published("runs", "run_id")["started_at"].dt.replace_time_zone(None)
    assert abs(sheets["runs"]["started_at"][0] - started[0]).total_seconds() < 0.01
    with zipfile.ZipFile(path) as book:
        assert not any(b"<f" in book.read(n) for n in book.namelist() if "worksheets/" in n)


def test_parquet_holds_each_table_in_the_order_of_its_key(project):
    project.export("out/{table}.parquet", *PUBLIC)
    path = project.folder / "out/prices.parquet"
    assert_frame_equal(pl.read_parquet(path), project.published("prices", "symbol", "date"))
    assert pl.read_parquet_metadata(path)["volmill.table"] == "prices"
    assert "reason" in pl.read_parquet_schema(project.folder / "out/rejected_prices.parquet")


def test_csv_has_every_digit_and_no_formula(project):
    project.export("prices.CSV", "prices")
    rows = pl.read_csv(project.folder / "prices.CSV", schema_overrides={"symbol": pl.String})
    assert rows["symbol"].unique(maintain_order=True).to_list() == ["0700", "'=1+1", *SYMBOLS[2:]]
    assert rows["close"].equals(project.published("prices", "symbol", "date")["close"])


def test_a_file_is_written_when_the_table_or_the_file_has_changed(project):
    path = project.folder / "latest.csv"
    assert project.export("latest.csv")
    assert not project.export("latest.csv")
    path.write_text("saved over")
    path.chmod(0o640)
    assert project.export("latest.csv")
    assert str(FIRST) in path.read_text()
    project.next_night()
    assert project.export("latest.csv")
    assert pl.read_csv(path)["as_of"].unique().to_list() == [str(SECOND)]
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_table_too_long_for_a_sheet_leaves_the_old_workbook(project, monkeypatch):
    monkeypatch.setattr(reports.workbook, "MOST_ROWS", 1596)
    project.export("out/risk.xlsx", "latest", "prices")
    before = (project.folder / "out/risk.xlsx").read_bytes()
    project.next_night()
    with pytest.raises(VolmillError, match="prices has 1,600 rows, and a sheet holds 1,596"):
        project.export("out/risk.xlsx", "latest", "prices")
    assert [path.read_bytes() for path in (project.folder / "out").iterdir()] == [before]


def test_a_text_too_long_for_a_cell_is_not_cut(tmp_path):
    with pytest.raises(VolmillError, match=r"runs\.settings has a text of 40,000 characters"):
        reports.workbook.write_workbook(
            tmp_path / "a.xlsx", {"runs": [pl.DataFrame({"settings": ["x" * 40_000]})]}
        )


def test_one_file_that_cannot_be_written_holds_back_the_others(project):
    (project.folder / "prices").write_text("a file, where a folder is needed")
    with pytest.raises(RunFailedError, match="next run makes up the export"):
        project.export("{table}/rows.csv", "latest", "prices")
    assert not list((project.folder / "latest").iterdir())


@pytest.mark.parametrize(
    ("to", "tables", "message"),
    [
        ("a.csv", ["latest", "runs"], 'Write to = "out/{table}.csv"'),
        ("a.csv", ["lastest"], 'Did you mean "latest"'),
        ("a.csv", ["_heads"], "There is no table"),
        ("a.xls", [], "must end in .xlsx"),
        ("ftp://127.0.0.1/a.csv", [], "must end in .xlsx"),
        ("data/a.csv", [], "files that volmill reads"),
        ("feed/a.csv", [], "files that volmill reads"),
        ("decisions.csv", [], "files that volmill reads"),
        ("books/desk.csv", [], "files that volmill reads"),
        ("${NO_SUCH_VARIABLE}", [], "export NO_SUCH_VARIABLE="),
    ],
)
def test_a_wrong_export_is_refused(project, to, tables, message):
    book = '[[portfolios]]\nname = "desk"\npositions = "books/*.csv"\n'
    project.configure('[[sources]]\npath = "feed"\n' + book)
    with pytest.raises(VolmillError) as refusal:
        project.export(to, *tables)
    assert message in str(refusal.value)
    assert refusal.value.exit_status == 2


def test_a_file_that_was_there_before_the_first_export_is_kept(project):
    (project.folder / "latest.csv").write_text("mine")
    project.export("latest.csv")
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    project.next_night()
    assert project.export("latest.csv")
    assert [path.read_text() for path in project.folder.glob("latest.csv.*.bak")] == ["mine"]


def test_a_text_that_looks_like_the_workbooks_xml_stays_text(tmp_path):
    texts = ["<r><t>a</t></r></is></c><c><f>1+1</f><is><r><t>b</t></r>", "<r>&</r>", "<r>"]
    frame = pl.DataFrame({"text": texts})
    reports.workbook.write_workbook(tmp_path / "a.xlsx", {"rows": [frame]})
    assert_frame_equal(pl.read_excel(tmp_path / "a.xlsx"), frame)


def test_a_damaged_table_is_named_and_not_exported(project):
    (file,) = (project.snapshot / "latest").glob("*.parquet")
    file.write_bytes(b"damaged")
    with pytest.raises(VolmillError, match=r"(?s)latest\.csv failed.*volmill check --repair"):
        project.export("latest.csv")
