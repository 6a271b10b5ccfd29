from tests.store.desk import desk, walk

__all__ = ["desk", "walk"]
