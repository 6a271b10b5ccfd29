"""Price files as vendors and spreadsheets write them.

A file's way: containers (archives, workbooks, delimited text) give a grid of cells; header
finds the table in it, and plan its series; tables settles what only a whole column can show; rows
turns cells into prices; reader groups them into deliveries.
"""

from sources.files.cells import read_cells
from sources.files.explaining import explain_file
from sources.files.finding import find_files
from sources.files.reader import read_files, read_frame, read_reply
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
