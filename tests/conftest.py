"""Fixtures for the whole-product tests. A test that uses a server runs once on each database."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import pytest
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog

from harness.catalogs import hive_catalog, rest_catalog
from harness.database_server import DatabaseServer
from harness.mysql import MariaDb, MySql
from harness.postgres import Postgres
from harness.server import Skep

_namespace_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql() -> Iterator[MySql]:
    with MySql() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb() -> Iterator[MariaDb]:
    with MariaDb() as server:
        yield server


@pytest.fixture(
    scope="module",
    params=["sqlite", "postgres", *(pytest.param(name, marks=pytest.mark.mysql) for name in ("mysql", "mariadb"))],
)
def backend(request: pytest.FixtureRequest) -> str:
    """To use one database only: `@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)`."""
    return str(request.param)


@pytest.fixture
def database_server(backend: str, request: pytest.FixtureRequest) -> DatabaseServer:
    """The shared server of a backend other than SQLite."""
    server: DatabaseServer = request.getfixturevalue(backend)
    return server


def _new_store(backend: str, request: pytest.FixtureRequest) -> str | None:
    return None if backend == "sqlite" else request.getfixturevalue(backend).create_database()


@pytest.fixture(scope="module")
def skep(backend: str, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Skep]:
    """A server with default settings, shared by a module's tests."""
    with Skep(tmp_path_factory.mktemp(f"skep-{backend}"), _new_store(backend, request)) as server:
        yield server


@pytest.fixture
def new_skep(backend: str, request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Callable[..., Skep]]:
    """Starts servers on fresh stores, as in `new_skep({"locks.timeout": "1s"})`, and stops them after the test."""
    numbers = itertools.count(1)
    with ExitStack() as servers:

        def start(settings: Mapping[str, object] | None = None, prefix: Sequence[str | Path] = ()) -> Skep:
            folder = tmp_path / f"skep-{next(numbers)}"
            return servers.enter_context(Skep(folder, _new_store(backend, request), settings, prefix))

        yield start


@pytest.fixture
def rest(skep: Skep) -> RestCatalog:
    return rest_catalog(skep)


@pytest.fixture
def hive(skep: Skep) -> HiveCatalog:
    return hive_catalog(skep)


@pytest.fixture
def namespace(rest: RestCatalog) -> str:
    """A new, empty namespace on the shared server."""
    name = f"namespace_{next(_namespace_numbers)}"
    rest.create_namespace(name)
    return name
