"""Reading the next piece while the last one is stored."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def read_ahead(
    items: Iterable[Item], after: Callable[[Item], bool] = lambda _: True
) -> Generator[Item, None, None]:
    """The items, none of which is None. The next is made on a thread if `after(item)` holds."""
    remaining = iter(items)
    with ThreadPoolExecutor(1) as pool:
        item = next(remaining, None)
        while item is not None:
            pending = pool.submit(next, remaining, None) if after(item) else None
            yield item
            item = pending.result() if pending else next(remaining, None)
