import pytest

from tests.history.conftest import mill, no_prefect  # noqa: F401
from tests.portfolios.books import Desk


@pytest.fixture
def desk(mill):  # noqa: F811
    return Desk(mill.folder)
