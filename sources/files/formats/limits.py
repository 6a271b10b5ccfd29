"""How much a price file may hold. docs/files.md states the same numbers."""

from schemas.errors import VolmillError

MAX_FILE_BYTES = 20 * 10**9
MAX_UNPACKED_BYTES = 20 * 10**9
# Price text packs 3 to 30 times. The ratio stops a bomb long before the size limit would.
MAX_PACKING_RATIO = 200
FREELY_UNPACKED_BYTES = 50 * 10**6
MAX_ARCHIVE_MEMBERS = 100_000
MAX_PARQUET_ROWS = 500_000_000
MAX_COLUMNS = 50_000
MAX_LINE_CHARACTERS = 2_000_000
# Workbooks and JSON are not streamed: these bound the memory that they take.
MAX_WORKBOOK_BYTES = 500 * 10**6
MAX_JSON_CHARACTERS = 100 * 10**6
MAX_SHEET_CELLS = 20_000_000


def check_limit(origin: str, count: int, limit: int, unit: str) -> None:
    """Refuse a count past its limit."""
    if count > limit:
        raise VolmillError(
            f"{origin}: over the limit of {limit:,} {unit}. Split it into smaller files."
        )


def check_unpacked(origin: str, unpacked: int, packed: int) -> None:
    """Refuse an archive that swells past what prices can."""
    check_limit(origin, unpacked, MAX_UNPACKED_BYTES, "bytes unpacked")
    if unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise VolmillError(
            f"{origin}: it unpacks to over the limit of {MAX_PACKING_RATIO} times its size. "
            "If it does hold prices, unpack it and name the result."
        )
