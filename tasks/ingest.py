"""The first step of a run: bring the sources' prices into the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.acceptance import DAYS_AHEAD, split_unsound
from schemas.errors import VolmillError
from schemas.settings.project import Project
from schemas.settings.source import Source
from schemas.tables.prices import validate_prices
from sources.arrivals import Arrival, file_arrivals, survey_files
from sources.live import open_feed
from sources.readings import Reading, plan_readings
from warehouse.store.intake import Added, Intake
from warehouse.store.price_store import PriceStore


@dataclass(frozen=True)
class Ingested:
    """What came in, and what could not."""

    files_read: int
    files_unchanged: int
    prices_added: int
    prices_revised: int
    symbols_rebased: int
    rows_rejected: int  # for the first time
    errors: list[VolmillError]


@task(cache_policy=NO_CACHE)
def ingest(
    project: Project,
    store: PriceStore,
    paths: Sequence[str],
    as_of: date,
    run_id: str,
    progress: Callable[[str], None],
) -> Ingested:
    """Store what is new in the given paths, else in the configured sources.

    A file or source that fails is reported in `errors`, and the rest go on.
    """
    run = _Ingestion(project, store, run_id, progress)
    readings, errors = plan_readings(project, paths)
    for reading in readings:
        run.take_files(reading)
    # Days that were taken back from one file may be in another.
    for reading in readings if any(added.withdrew for added in run.added) else ():
        run.take_files(reading)
    for source in () if paths else project.settings.sources:
        if source.path is None:
            run.take_live(source, as_of)
    return Ingested(
        len(run.read),
        len(run.unchanged - run.read),
        sum(added.prices_added for added in run.added),
        sum(added.prices_revised for added in run.added),
        len({symbol for added in run.added for symbol in added.rebased}),
        sum(added.rows_rejected for added in run.added),
        list({str(error): error for error in errors + run.errors}.values()),
    )


class _Ingestion:
    def __init__(
        self, project: Project, store: PriceStore, run_id: str, progress: Callable[[str], None]
    ) -> None:
        self.project, self.store, self.run_id, self.progress = project, store, run_id, progress
        self.today = project.today()
        self.read: set[Path] = set()
        self.unchanged: set[Path] = set()
        self.added: list[Added] = []
        self.errors: list[VolmillError] = []

    def take_files(self, reading: Reading) -> None:
        source, base = reading.source, self.project.folder
        survey = survey_files(reading, base, self.store.documents(), self.today)
        self.store.remember(survey.touched)
        self.unchanged.update(survey.unchanged)
        if survey.changed:
            self.progress(f"Reading {source.path} ({len(survey.changed):,} new or changed)")
        for arrival in file_arrivals(survey, reading, base):
            if self.take(source, arrival) and isinstance(arrival, Arrival):
                self.read.update(arrival.delivery.paths)

    def take_live(self, source: Source, as_of: date) -> None:
        reached = self.store.reached()
        end = min(as_of, self.today + DAYS_AHEAD)
        try:
            with open_feed(source, self.project.folder, end) as feed:
                for number, origin in enumerate(feed.origins, 1):
                    self.progress(f"Fetching {origin} ({number:,} of {len(feed.origins):,})")
                    start = feed.resume_from(origin, reached)
                    if start is None:
                        continue
                    added = self.take(source, feed.fetch(origin, start))
                    # The overlap was too short for some symbol, such as one that is new to a table.
                    if added and added.unjoined and start != feed.beginning:
                        self.take(source, feed.fetch(origin, feed.beginning))
        except VolmillError as error:
            self.errors.append(error)

    def take(self, source: Source, arrival: Arrival | VolmillError) -> Added | None:
        """Store one delivery, or note why it could not be."""
        if isinstance(arrival, VolmillError):
            self.errors.append(arrival)
            return None
        intake = Intake(
            self.checked(source, arrival),
            arrival.documents,
            self.run_id,
            source.calendar,
            arrival.delivery.guessed_symbols,
            arrival.misread,
        )
        try:
            added = self.store.add(intake)
        except VolmillError as error:
            self.errors.append(error)
            return None
        self.added.append(added)
        self.errors += added.errors
        return added

    def checked(
        self, source: Source, arrival: Arrival
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        for raw in arrival.delivery.chunks:
            accepted, rejected = split_unsound(
                raw, today=self.today, allow_non_positive=source.allow_non_positive
            )
            validate_prices(accepted)
            yield accepted, rejected
