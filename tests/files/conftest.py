import polars as pl
import pytest

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.reader import read_files
from tests.store.ingester import ingester

__all__ = ["ingester"]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(tmp_path, write):
    """The raw rows of a file with this content, or of one already written."""

    def read(content=None, name="ACME.csv", **settings):
        path = tmp_path / name if content is None else write(name, content)
        (result,) = read_files([path], FileFormat(**settings), tmp_path)
        if isinstance(result, VolmillError):
            raise result
        return pl.concat(result.chunks)

    return read


@pytest.fixture
def prices(read):
    """Symbol, ISO date and close of each row, none of which may have a problem."""

    def prices(*args, **kwargs):
        rows = read(*args, **kwargs)
        assert rows["problem"].drop_nulls().to_list() == []
        return sorted(rows.select("symbol", pl.col("date").cast(pl.String), "close").rows())

    return prices


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few lines take the way of a huge one."""
    monkeypatch.setattr("sources.files.formats.delimited.BLOCK_CHARACTERS", 200)
    monkeypatch.setattr("sources.files.reader.SMALL_FILE_BYTES", 0)
    monkeypatch.setattr("sources.files.reader.CHUNK_ROWS", 5)
