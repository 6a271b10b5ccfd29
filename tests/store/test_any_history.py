"""Whatever is delivered, mended, undone, removed or renamed, the store equals a fresh one."""

import os
import random
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.store.ingester import Ingester
from warehouse.store.verify import verify_store

DAYS = np.busday_offset("2020-01-01", np.arange(3000)).tolist()
STEPS = int(os.environ.get("VOLMILL_STEPS", "25"))
COLUMNS = ["symbol", "date", "close", "adj_close", "volume"]


@dataclass
class Inputs:
    """What the vendor has, and what the user decided. OLD trades as NEW from the 36th day."""

    rows: dict = field(default_factory=dict)
    days: int = 0
    removals: list = field(default_factory=list)
    renames: dict = field(default_factory=dict)

    def add_day(self, draw):
        for symbol in ("A", "B", "OLD" if self.days < 35 else "NEW"):
            close = round(50 + ord(symbol[0]) + draw.uniform(-1, 1), 2)
            self.rows[symbol, DAYS[self.days]] = [close, close, float(draw.randint(100, 999))]
        self.days += 1

    def frame(self, rows=None):
        rows = [(*key, *values) for key, values in sorted((rows or self.rows).items())]
        return pl.DataFrame(rows, COLUMNS, orient="row")

    def shown(self):
        """Worked out without the store."""
        rows = {}
        for (symbol, day), values in self.rows.items():
            name = self.renames.get(symbol, symbol)
            if not any(s in (symbol, name) and a <= day <= b for s, a, b in self.removals):
                rows[name, day] = values
        return self.frame(rows)


class Machine:
    def __init__(self, ingester, draw):
        self.ingester, self.draw, self.inputs = ingester, draw, Inputs()
        for _ in range(40):
            self.inputs.add_day(draw)
        self.published = {}

    def send(self, rows=None):
        assert self.ingester.deliver("p.csv", self.inputs.frame(rows)).errors == []

    def key(self):
        return self.draw.choice("AB"), DAYS[self.draw.randrange(1, self.inputs.days - 1)]

    def night(self):
        self.inputs.add_day(self.draw)
        self.send()

    def correction(self):
        values = self.inputs.rows.get(self.key(), [0, 0, 0])
        values[:2] = [each * 1.015625 for each in values[:2]]
        self.send()

    def volume(self):
        self.inputs.rows.get(self.key(), [0, 0, 0])[2] += 50
        self.send()

    def dividend(self):
        payer = self.draw.choice("AB")
        for (symbol, _), values in self.inputs.rows.items():
            values[1] *= 0.98 if symbol == payer else 1
        self.night()

    def dropped_row(self):
        self.inputs.rows.pop(self.key(), None)
        self.send()

    def mended_file(self):
        last = DAYS[self.inputs.days - 1]
        wrong = self.draw.choice([("A", date(2009, 3, 3)), ("B", date(2026, 3, 3)), ("AA", last)])
        self.send(self.inputs.rows | {wrong: [115.0, 115.0, 5.0]})
        self.send()

    def removal(self):
        symbol, first = self.draw.choice(["B", "OLD", "NEW"]), self.draw.randrange(45)
        span = self.draw.choice([(DAYS[first], DAYS[first + 3]), (date.min, date.max)])
        kept = self.draw.sample(self.inputs.removals, len(self.inputs.removals) // 2)
        self.inputs.removals = [*kept, (symbol, *span)]
        self.amend()

    def rename(self):
        self.inputs.renames = {} if self.inputs.renames else {"OLD": "NEW"}
        self.amend()

    def amend(self, ingester=None):
        (ingester or self.ingester).amend(
            removals=self.inputs.removals, renames=self.inputs.renames
        )

    def undo(self):
        store, before = self.ingester.store, deepcopy(self.inputs)
        after, symbols = store.last_run(), store.symbols()
        for _ in range(self.draw.randint(1, 3)):
            self.step(STEP_KINDS)
        sent, self.inputs = self.inputs.frame(), before
        store.undo(after)
        assert store.last_run() == after
        assert store.symbols().equals(symbols)
        self.amend()
        self.ingester.deliver("p.csv", sent.write_csv() + "\n")
        self.check()
        # The vendor goes back to what it had. Rows that were undone may come again one day.
        self.ingester.write("p.csv", self.inputs.frame())
        assert self.ingester.run("p.csv", reread=True).errors == []

    def step(self, kinds):
        getattr(self, self.draw.choice(kinds))()
        self.check()

    def check(self):
        store = self.ingester.store
        tokens = store.partitions()["prices"]
        stale = [part for part in tokens if self.published.get(part, [None])[0] != tokens[part]]
        for _, part, rows in store.export_partitions({"prices": stale}):
            self.published[part] = tokens[part], rows.select(COLUMNS)
        published = pl.concat(rows for _, rows in self.published.values())
        assert published.sort("symbol", "date").rows() == self.inputs.shown().rows()


STEP_KINDS = "night correction volume dividend dropped_row mended_file removal rename".split()  # noqa: SIM905


@pytest.mark.parametrize("seed", range(int(os.environ.get("VOLMILL_SEEDS", "1"))))
def test_any_history_ends_in_the_store_of_a_fresh_build(ingester, tmp_path, monkeypatch, seed):
    monkeypatch.setattr("warehouse.store.price_writes.RECENT_ROWS", (100, 100))
    machine = Machine(ingester, random.Random(seed))
    machine.send()
    for _ in range(STEPS):
        machine.step([*STEP_KINDS, "undo", "undo"])
    fresh = Ingester(tmp_path / "fresh")
    with fresh.store, ingester.store:
        machine.amend(fresh)
        fresh.deliver("p.csv", machine.inputs.frame())
        assert ingester.store.symbols().drop("source").equals(fresh.store.symbols().drop("source"))
        assert ingester.prices().equals(fresh.prices())
    assert verify_store(ingester.folder / "data" / "prices.duckdb") is None
