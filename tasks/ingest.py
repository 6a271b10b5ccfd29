"""The first step of a run: bring the sources' prices into the store."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from schemas.decisions import Amendments
from schemas.delivery import Delivery, IngestResult
from schemas.errors import VolmillError
from schemas.price_rules import DAYS_AHEAD
from schemas.settings.project import Project
from schemas.settings.source import Source
from sources.file_sources import FileSource, file_sources
from sources.live import open_feed
from warehouse.store.database import DamagedStoreError
from warehouse.store.price_store import PriceStore


@task(cache_policy=NO_CACHE)
def ingest(
    project: Project,
    store: PriceStore,
    paths: Sequence[str],
    as_of: date,
    run_id: str,
    progress: Callable[[str], None],
    amendments: Amendments = Amendments(),  # noqa: B008 (it is frozen)
    reread: bool = False,
) -> IngestResult:
    """Validate and store what is new in the given paths, else in the configured sources.

    A file or source that fails is reported in `errors`, and the rest go on. With `reread`,
    every file is read again, and undone rows and held days are let in.
    """
    sources, errors = file_sources(project, paths)
    total, today = IngestResult(errors=errors), project.today()
    read: set[Path] = set()
    skipped: set[Path] = set()

    def add(source: Source, delivery: Delivery | VolmillError) -> IngestResult:
        try:
            if isinstance(delivery, VolmillError):
                raise delivery
            result = store.add(delivery, source, run_id, today, reread=reread)
            read.update(delivery.paths)
        except DamagedStoreError:
            raise
        except VolmillError as error:
            result = IngestResult(errors=[error])
        total.add(result)
        return result

    def add_files(files: FileSource) -> None:
        known = store.documents()
        changed, unchanged, errors = files.compare(known, today)
        store.remember(each for each in unchanged.values() if each != known[each.name])
        skipped.update(unchanged)
        total.errors += errors
        if changed:
            progress(f"Reading {files.source.path} ({len(changed):,} new or changed)")
        for delivery in files.read(changed):
            add(files.source, delivery)
        if error := files.without_rows(store.documents() if changed else known):
            total.errors.append(error)

    def add_live(source: Source) -> None:
        end = min(as_of, today + DAYS_AHEAD)
        with open_feed(source, project.folder, end, amendments.not_fetched) as feed:
            feed.pull(store.documents(), store.reached(), partial(add, source), progress)
        store.remember(feed.failed)
        total.still_trading |= feed.still_trading

    try:
        store.amend(amendments, run_id)
    except DamagedStoreError:
        raise
    except VolmillError as error:  # a rename of one series to another
        total.errors.append(error)
    if reread:
        store.mark_for_rereading()
    for files in sources:
        add_files(files)
    # Days that were withdrawn from one file may be in another.
    for files in sources if total.withdrew else ():
        add_files(files)
    for source in () if paths else project.settings.sources:
        try:
            if source.path is None:
                add_live(source)
        except DamagedStoreError:
            raise
        except VolmillError as error:
            total.errors.append(error)
    total.errors += store.held_days(run_id)
    total.files_read, total.files_unchanged = len(read), len(skipped - read)
    total.errors = list({str(error): error for error in total.errors}.values())
    return total
