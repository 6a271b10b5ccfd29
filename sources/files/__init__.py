"""Price files as vendors and spreadsheets write them.

`formats` turns bytes into a grid of cells, `layout` finds its header and what each column holds,
`values` parses dates and numbers, `rows` makes rows of prices, and `reader` makes deliveries.
"""

from sources.files.explain import explain_file
from sources.files.paths import find_files
from sources.files.reader import read_files, read_frame, read_reply
from sources.files.side_tables import read_cells
from sources.files.values.dates import parse_dates
from sources.files.values.numbers import parse_numbers

__all__ = [
    "explain_file",
    "find_files",
    "parse_dates",
    "parse_numbers",
    "read_cells",
    "read_files",
    "read_frame",
    "read_reply",
]
