"""After any sequence of events, the tables equal those of a fresh build from the final inputs.

VOLMILL_SEQUENCES=FIRST:STOP runs other seeds than the few that CI does.
"""

import csv
import os
import random
import re
import shlex
import shutil
from copy import deepcopy
from dataclasses import dataclass, field

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.harness import Mill, simulated_prices
from warehouse.snapshots.manifest import Manifest

STEPS = 25
SEEDS = range(*map(int, os.environ.get("VOLMILL_SEQUENCES", "1:3").split(":")))
WALKS = simulated_prices(["A", "B", "C"], days=200).with_columns(pl.col("close").round(4))
DAYS = WALKS["date"].unique().sort().to_list()
FIRST = 100  # the first date that every series has a forecast for
MODELS = {
    "daily": "",
    "weekly": 'refit = "weekly"',
    "points": 'returns = "difference"\nvariance = "ewma"',
}
KILL_POINTS = [
    "flows.steps.find_outdated",
    "flows.steps.derive_tables",
    "warehouse.snapshots.folders._point_at",
]
TABLES = ["forecasts", "fits", "coefficients", "diagnostics", "conditional_volatility"]
TABLES += ["backtests", "price_alerts", "latest", "prices"]
# These say what was published before, or where a price came from.
REMEMBERING = ["previous_volatility", "volatility_change", "change_from_revisions", "source"]


class KilledError(BaseException):
    pass


@dataclass
class Truth:
    """What a fresh build is given. Prices are by walk and day number."""

    today: int = 105
    closes: dict = field(default_factory=dict)
    names: dict = field(default_factory=lambda: {walk: walk for walk in "ABC"})
    removed: set = field(default_factory=set)
    delisted: set = field(default_factory=set)
    ranges: dict = field(default_factory=dict)  # by model: the earlier dates that were asked for

    def __post_init__(self):
        self.basis = dict.fromkeys("ABC", 1.0)


class History:
    def __init__(self, mill, seed, monkeypatch):
        self.mill, self.random, self.monkeypatch = mill, random.Random(seed), monkeypatch
        self.truth, self.earlier, self.files, self.backups = Truth(), [], 0, {}
        self.windows, self.excluded, self.undone = dict.fromkeys(MODELS, 80), set(), []
        self.configure(mill)
        self.deliver({(walk, day) for walk in "ABC" for day in range(self.truth.today + 1)})
        mill("backfill", "--start", DAYS[FIRST], "--end", DAYS[self.truth.today])

    def configure(self, mill):
        models = (
            f'[[models]]\nname = "{name}"\nmin_observations = 40\n'
            f"window = {self.windows[name]}\n{rest}"
            for name, rest in MODELS.items()
        )
        lenient = "max_missing_share = 1\nmax_sessions_behind = 1000"
        mill.configure("\n".join([lenient, '[[sources]]\npath = "prices"', *models]))

    def frame(self, keys):
        truth = self.truth
        rows = [(truth.names[w], DAYS[d], truth.closes[w, d]) for w, d in sorted(keys)]
        return pl.DataFrame(rows, ["symbol", "date", "close"], orient="row")

    def deliver(self, keys):
        """Write a new file, with today's prices of those keys."""
        for walk, day in keys - self.truth.closes.keys():
            close = WALKS.filter(symbol=walk)["close"][day] * self.truth.basis[walk]
            self.truth.closes[walk, day] = close
        self.files += 1
        path = self.mill.write(self.frame(keys), f"prices/{self.files:04}.csv")
        os.utime(path, (1.7e9 + 3600 * self.files,) * 2)
        return path

    def command(self, before, *arguments, files=()):
        """Run a command, now and then after a first try that is killed."""
        last = self.last_step()
        if arguments[0] in ("run", "backfill") and self.random.random() < 0.2:
            with self.monkeypatch.context() as patch:
                patch.setattr(self.random.choice(KILL_POINTS), self.kill)
                try:
                    self.mill(*arguments)
                except KilledError:
                    print("killed")
        self.mill(*arguments)
        if self.last_step() != last:
            self.earlier = [*self.earlier[-9:], (before, files)]

    def last_step(self):
        return Manifest.of(self.mill.snapshot).undo[-1:]

    def kill(self, *_):
        raise KilledError

    def publish(self, before, keys):
        """Deliver, and take it in with a night or with a backfill of the newest date alone."""
        today, files = DAYS[self.truth.today], [self.deliver(keys)]
        backfill = ["backfill", "--start", today, "--end", today]
        self.command(before, *self.random.choice([["run"], ["run"], backfill]), files=files)

    def some_price(self, since=60):
        kept = self.truth.closes.keys() - self.truth.removed
        return self.random.choice(sorted(key for key in kept if since <= key[1] < self.truth.today))

    def new_days(self, before):
        days = range(self.truth.today + 1, self.truth.today + 1 + self.random.randint(1, 3))
        self.truth.today = days[-1]
        late = (self.random.choice("ABC"), days[0]) if len(days) > 1 else None
        self.publish(before, {(walk, day) for walk in "ABC" for day in days} - {late})

    def late_day(self, before):
        everything = {(walk, day) for walk in "ABC" for day in range(self.truth.today)}
        if missing := sorted(everything - self.truth.closes.keys()):
            self.publish(before, {self.random.choice(missing)})

    def correction(self, before):
        key = self.some_price()
        self.truth.closes[key] *= self.random.choice([0.97, 1.02, 1.06])
        self.publish(before, {key})

    def rebasing(self, before):
        walk, factor = self.random.choice("ABC"), self.random.choice([0.5, 0.25, 2])
        self.truth.basis[walk] *= factor
        own = {key for key in self.truth.closes if key[0] == walk}
        for key in own:
            self.truth.closes[key] *= factor
        self.publish(before, {key for key in own if key[1] > self.truth.today - 20})

    def decision(self, _):
        walk, day = self.some_price()
        self.mill("exclude", self.truth.names[walk], DAYS[day])
        self.excluded.add((self.truth.names[walk], DAYS[day]))

    def partial_backfill(self, before):
        model, first = self.random.choice(list(MODELS)), self.random.randint(60, FIRST)
        dates = ["--start", DAYS[first], "--end", DAYS[first + self.random.randint(0, 4)]]
        self.truth.ranges.setdefault(model, []).append(dates)
        self.command(before, "backfill", *dates, "--models", model)

    def model_change(self, _):
        model = self.random.choice(list(MODELS))
        self.windows[model] += 1
        self.configure(self.mill)
        assert f"volmill retire {model}" in self.mill("run", status=2).err
        self.mill("retire", model)
        self.mill("backfill", "--start", DAYS[FIRST], "--end", DAYS[-1], "--models", model)
        self.truth.ranges.pop(model, None)
        self.earlier, self.backups = [], {}

    def remove(self, before):
        walk, day = key = self.some_price()
        self.truth.removed.add(key)
        self.command(
            before, "remove", self.truth.names[walk], "--start", DAYS[day], "--end", DAYS[day]
        )

    def rename(self, before):
        walk = self.random.choice("ABC")
        old, self.files = self.truth.names[walk], self.files + 1
        self.truth.names[walk] = f"{walk}{self.files}"
        self.truth.delisted.discard(walk)
        self.command(before, "rename", old, self.truth.names[walk])

    def delist(self, before):
        if not self.truth.delisted:
            self.truth.delisted.add(walk := self.random.choice("ABC"))
            self.command(before, "delist", self.truth.names[walk])

    def undo(self, _):
        if self.earlier:
            self.truth, files = self.earlier.pop()
            self.mill("undo")
            self.backups = {}
            self.undone += files

    def backup(self, _):
        for name in ("results", "prices.duckdb"):
            copy = self.mill.folder / f"backup-{self.random.random()}"
            _copy(self.mill.folder / "data" / name, copy)
            self.backups[name] = copy, deepcopy(self.truth.ranges)

    def restore(self, _):
        name = self.random.choice([*sorted(self.backups), "lost store"])
        target = self.mill.folder / "data" / ("results" if name == "results" else "prices.duckdb")
        if name != "results":  # the record of what was undone is in the store
            for path in self.undone:
                path.unlink(missing_ok=True)
        shutil.rmtree(target) if target.is_dir() else target.unlink()
        if name in self.backups:
            _copy(self.backups[name][0], target)
        if name == "results":
            self.truth.ranges = deepcopy(self.backups[name][1])
        self.mill("run")
        self.earlier = []

    def reread(self, before):
        if not self.undone:  # it would let their rows in
            self.command(before, "run", "--reread")

    def step(self):
        events = [self.new_days] * 3 + [self.correction, self.undo] * 2
        events += [self.late_day, self.rebasing, self.decision, self.partial_backfill]
        events += [self.model_change, self.remove, self.rename, self.delist, self.backup]
        event = self.random.choice([*events, self.restore, self.reread])
        print(event.__name__)
        event(deepcopy(self.truth))

    def assert_equals_a_fresh_build(self, folder):
        mill, truth, fresh = self.mill, self.truth, Mill(folder)
        self.command(deepcopy(truth), "run")
        if named := re.search(r"volmill (backfill .*)", mill("status", status=None).out):
            self.command(deepcopy(truth), *shlex.split(named[1]))
        self.configure(fresh)
        fresh.write(self.frame(truth.closes.keys() - truth.removed), "prices/all.csv")
        lines = [f"{truth.names[walk]},,delist" for walk in truth.delisted]
        lines += {f"{name},{day},exclude" for name, day in self.excluded_now()}
        (folder / "decisions.csv").write_text("\n".join(["symbol,date,decision", *lines]))
        fresh("backfill", "--start", DAYS[FIRST], "--end", DAYS[-1])
        for model, ranges in truth.ranges.items():
            for dates in ranges:
                fresh("backfill", *dates, "--models", model)
        for table in TABLES:
            got, expected = (
                each.table(table).drop(REMEMBERING, strict=False) for each in (mill, fresh)
            )
            assert_frame_equal(got, expected, rel_tol=1e-5, abs_tol=1e-7)

    def excluded_now(self):
        """A decision follows its symbol, unless it was made under a name that was taken back."""
        path = self.mill.folder / "decisions.csv"
        lines = csv.DictReader(path.read_text().splitlines() if self.excluded else [])
        names = {*"ABC", *(line.get("new_symbol") for line in lines)}
        return {(self.truth.names[name[0]], day) for name, day in self.excluded if name in names}


def _copy(source, target):
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy(source, target)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_equals_a_fresh_build(mill, tmp_path, monkeypatch, seed):
    history = History(mill, seed, monkeypatch)
    for number in range(1, STEPS + 1):
        history.step()
        if number in (STEPS // 2, STEPS):
            history.assert_equals_a_fresh_build(tmp_path / f"fresh-{number}")
