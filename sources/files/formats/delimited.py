"""Delimited text, streamed in blocks of whole lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import IO

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from sources.files.formats.grid import HEAD_ROWS, Chunk, Grid, Row, Shape
from sources.files.formats.json_rows import is_json_list, json_grids
from sources.files.formats.limits import (
    MAX_COLUMNS,
    MAX_LINE_CHARACTERS,
    check_limit,
    check_unpacked,
)
from sources.files.values.date_spellings import looks_like_date

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

BLOCK_CHARACTERS = 8_000_000
_MOST_CELLS_IN_A_BLOCK = 30_000_000
_LINES_IN_A_CELL = 10
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_OTHER_TEXT = {
    "empty": r"\s*\Z",
    "a web page (HTML or XML)": (
        r"\s*<(?:[!?]|(?:html|head|body|div|h1|p|error|table|title|script)\b|\w+ \w+=)"
    ),
    "JSON": r'\s*(?:\{|\[\s*")',  # a list of rows is a table
}


def text_grids(origin: str, opener: Opener, size: int, layout: FileFormat) -> list[Grid]:
    """The table in the text that `opener` gives; `size` is what it takes on disk."""
    blocks = partial(_blocks, origin, opener, size, layout.encoding)
    text = next(blocks(), "")
    if text.count("\0", 0, 200) > 5:  # UTF-16 with no byte-order mark
        raise _wrong_encoding(origin, "UTF-8")
    if is_json_list(text):
        return json_grids(origin, blocks())
    if kind := kind_of_other_text(text):
        raise VolmillError(
            f"{origin}: it is {kind}, not a table of prices. Download or export it again, as CSV."
        )
    most = HEAD_ROWS + (layout.header_row or 0)
    lines = text.split("\n", most)[:most]
    trimmed = list(map(str.rstrip, lines))
    separator = _separator(trimmed)
    check_limit(origin, max(line.count(separator) for line in trimmed) + 1, MAX_COLUMNS, "columns")
    head = [row for row in _rows(lines, separator) if any(row.cells)]
    # A short file is in hand already.
    source = [text].__iter__ if len(text) < BLOCK_CHARACTERS - 1 else blocks
    # Nobody who writes decimal commas separates cells with bare commas, unless a spreadsheet does.
    implies_dot = separator == "," and not re.search(
        r'"[\d.,]+"|\d\.\d\d\.\d\d', "\n".join(lines[-5:])
    )
    kind = f"text separated by {_SEPARATORS[separator]}"
    return [Grid(origin, kind, head, partial(_chunks, origin, source, separator), implies_dot)]


def _blocks(origin: str, opener: Opener, size: int, encoding: str) -> Iterator[str]:
    total, is_json = 0, False
    with opener() as stream:
        reader = io.TextIOWrapper(stream, encoding)
        try:
            while block := reader.read(BLOCK_CHARACTERS):
                block += reader.readline(MAX_LINE_CHARACTERS + 1)
                if '"' in block and block.count('"') % 2:
                    block += _rest_of_cell(reader)
                block = block if total else block.removeprefix("\ufeff")
                is_json = is_json if total else is_json_list(block)
                if not is_json:
                    _check_line_lengths(origin, block)
                check_unpacked(origin, total + len(block), size)
                yield block
                total += len(block)
        except UnicodeError:
            raise _wrong_encoding(origin, encoding) from None


def _rest_of_cell(reader: IO[str]) -> str:
    rest = ""
    for _ in range(_LINES_IN_A_CELL):
        rest += reader.readline(MAX_LINE_CHARACTERS + 1)
        if rest.count('"') % 2:
            break
    return rest


def _check_line_lengths(origin: str, block: str) -> None:
    start = 0
    while len(block) - start > MAX_LINE_CHARACTERS:
        end = block.rfind("\n", start, start + MAX_LINE_CHARACTERS + 1)
        if end < 0:
            check_limit(origin, len(block) - start, MAX_LINE_CHARACTERS, "characters in a line")
        start = end + 1


def _wrong_encoding(origin: str, encoding: str) -> VolmillError:
    return VolmillError(
        f"{origin}: this is not {encoding.upper()} text. Save it as UTF-8, or set encoding for "
        'this source in volmill.toml, such as encoding = "cp1252", "utf-16" or "gbk".'
    )


def kind_of_other_text(text: str) -> str | None:
    """What a text is, if its start shows that it is no table."""
    return next((kind for kind, start in _OTHER_TEXT.items() if re.match(start, text, re.I)), None)


def _separator(lines: list[str]) -> str:
    """The separator that sets dates apart; failing that, the one that splits rows evenly."""
    filled = [line for line in lines if line]
    sample = filled[:5] + filled[5:][-15:]
    text = "\n".join(sample)
    candidates = [separator for separator in _SEPARATORS if separator in text]
    if len(filled) == 1 and " " in candidates:
        candidates.remove(" ")  # a sentence, such as "No data"
    if len(candidates) < 2:
        return candidates[0] if candidates else ","

    def merit(separator: str) -> tuple[int, int]:
        rows = [cells for line in sample if len(cells := _split(line, separator)) > 1]
        dated = sum(any(map(looks_like_date, cells[:12])) for cells in rows)
        return dated, max(Counter(map(len, rows)).values(), default=0)

    # Spaces also pad cells and part dates from times, so they are the last resort.
    merits = {separator: merit(separator) for separator in candidates if separator != " "}
    if " " in candidates and not any(dated for dated, _ in merits.values()):
        merits[" "] = merit(" ")
    return max(merits, key=merits.__getitem__)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    if '"' not in line:
        cells = line.split(None if separator == " " else separator)
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    return list(map(str.strip, cells))


def _record_at(lines: Sequence[str], start: int, separator: str) -> tuple[str, int]:
    """The record that starts at a line, and how many lines it takes."""
    line = lines[start]
    if line.count('"') % 2 and re.search(rf'(?:^|{re.escape(separator)})"(?:[^"]|"")*$', line):
        for end in range(start + 1, min(len(lines), start + _LINES_IN_A_CELL)):
            # A stray quote must not swallow the rows below it.
            if any(map(looks_like_date, lines[end].split('"')[0].split(separator)[:-1])):
                break
            if lines[end].count('"') % 2:
                if re.match(rf'(?:[^"]|"")*"(?:$|{re.escape(separator)})', lines[end]):
                    return "\n".join(lines[start : end + 1]), end + 1 - start
                break
    return line, 1


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    index = 0
    while index < len(lines):
        record, length = _record_at(lines, index, separator)
        yield Row(index + 1, _split(record, separator))
        index += length


def _chunks(
    origin: str,
    blocks: Callable[[], Iterator[str]],
    separator: str,
    shape: Shape,
    floats: frozenset[int],
) -> Iterator[Chunk]:
    line = 1
    for block in blocks():
        block = block if block.endswith("\n") else block + "\n"
        if line < shape.first_line:
            *skipped, block = block.split("\n", shape.first_line - line)
            line += len(skipped)
        if not block:
            continue
        count = block.count("\n")
        # Whole rows take a character a cell; a host of stubs under a wide header would fill memory.
        if count * shape.usual_count > _MOST_CELLS_IN_A_BLOCK:
            raise VolmillError(
                f"{origin}: from line {line} on, most lines are empty or far shorter than the "
                "header. Remove them."
            )
        numbers = pl.int_range(line, line + count, eager=True)
        line += count
        chunk = _regular_chunk(block, numbers, separator, shape, floats)
        if chunk is None and floats:
            floats = frozenset()
            chunk = _regular_chunk(block, numbers, separator, shape, floats)
        yield chunk or _irregular_chunk(block, numbers, separator, shape)


def _read_csv(block: str, separator: str, count: int, floats: frozenset[int]) -> list[pl.Series]:
    schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(count)}
    # Our own header keeps polars from judging the format by the first bytes of the user's text.
    content = f"{separator.join(schema)}\n{block}".encode()
    rows = pl.read_csv(content, separator=separator, schema=schema, truncate_ragged_lines=False)
    return rows.get_columns()


def _lines(block: str) -> pl.Series:
    return pl.read_lines(f"\n{block}".encode()).to_series().slice(1)


def _regular_chunk(
    block: str, numbers: pl.Series, separator: str, shape: Shape, floats: frozenset[int]
) -> Chunk | None:
    """The block at polars' full speed, if every line of it is provably one whole row."""
    if separator == " " or ('"' in block and f'{separator} "' in block):
        return None
    try:
        columns = _read_csv(block, separator, shape.usual_count, floats)
    except pl.exceptions.PolarsError:
        return None
    rows = numbers.len()
    if columns[0].len() != rows or any(c.null_count() < rows for c in columns[shape.width :]):
        return None
    # Long rows raise; short ones are padded with nulls.
    if columns[-1].has_nulls() and (
        '"' in block or block.count(separator) != rows * (shape.usual_count - 1)
    ):
        return None
    return Chunk(columns, numbers, cache(partial(_lines, block)))


def _irregular_chunk(block: str, numbers: pl.Series, separator: str, shape: Shape) -> Chunk:
    """The block with each odd line split by hand, so that it cannot disturb its neighbours."""
    text = _lines(block)
    mark = separator.replace("|", r"\|")
    cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
    bare = text.str.replace_all('"[^"]*"', "x") if '"' in block else text
    sound = bare.str.count_matches(separator, literal=True) == shape.usual_count - 1
    sound &= bare.str.ends_with(separator * (shape.usual_count - shape.width))
    if '"' in block:
        sound &= text.str.contains(rf"^{cell}(?:{mark}{cell})*$")
    odd = range(text.len()) if separator == " " else (~sound).arg_true().to_list()

    lines, ragged = text.to_list(), [False] * text.len()
    written = lines.copy()
    for index in odd:
        record, length = _record_at(lines, index, separator)
        cells = _split(record, separator)
        unclosed = record.count('"') % 2 == 1 and f'{separator}"' in separator + record
        ragged[index] = any(cells) and (
            len(cells) not in shape.counts or any(cells[shape.width :]) or unclosed
        )
        cells = (cells + [""] * shape.usual_count)[: shape.usual_count]
        written[index] = separator.join(map(_quoted, cells))
        for taken in range(index + 1, index + length):
            lines[taken], written[taken] = "", separator * (shape.usual_count - 1)
    columns = _read_csv("\n".join(written) + "\n", separator, shape.usual_count, frozenset())
    return Chunk(columns, numbers, lambda: text, pl.Series(ragged))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""').replace("\n", " ") + '"' if cell else ""
