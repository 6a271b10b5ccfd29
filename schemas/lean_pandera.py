"""pandera, set up as in an installation for polars alone.

It loads pandas and hypothesis wherever it finds them, which takes a tenth of a night's time.
"""

import sys
from threading import get_ident

import polars as pl

__all__ = ["pa"]


class _Absent:
    """An import hook for which those two are not installed, in this thread."""

    thread = get_ident()

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "hypothesis") and get_ident() == self.thread:
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)


sys.meta_path.insert(0, _hook := _Absent())
try:
    import pandera.polars as pa

    # It looks for them once more at its first check, and remembers the answer.
    pa.DataFrameSchema({"x": pa.Column(int, pa.Check.ge(0))}).validate(pl.DataFrame({"x": [0]}))
finally:
    sys.meta_path.remove(_hook)
