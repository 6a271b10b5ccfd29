from tests.store.ingester import ingester, walk

__all__ = ["ingester", "walk"]
