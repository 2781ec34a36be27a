"""Fixtures for tests of several servers. Use with `pytest_plugins = ["harness.replica_fixtures"]`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.database_server import DatabaseServer
from harness.replicas import replicas
from harness.server import Skep


@pytest.fixture(
    scope="module", params=["postgres", *(pytest.param(name, marks=pytest.mark.mysql) for name in ("mysql", "mariadb"))]
)
def shared_database(request: pytest.FixtureRequest) -> DatabaseServer:
    """Each database that replicas can share."""
    server: DatabaseServer = request.getfixturevalue(request.param)
    return server


@pytest.fixture
def new_replicas(shared_database: DatabaseServer, tmp_path: Path) -> Iterator[Callable[..., list[Skep]]]:
    """Starts servers on one fresh store, as in `new_replicas(2, {"locks.timeout": "1s"})`."""
    with ExitStack() as stack:

        def start(count: int, settings: Mapping[str, object] | None = None) -> list[Skep]:
            return stack.enter_context(replicas(tmp_path, [shared_database.create_database()] * count, settings))

        yield start
