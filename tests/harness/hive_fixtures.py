"""Fixtures for tests that speak Thrift. Use with `pytest_plugins = ["harness.hive_fixtures"]`."""

import itertools
from collections.abc import Iterator

import pytest

from harness.commits import RestTable
from harness.server import Skep
from harness.thrift import Client

_database_numbers = itertools.count(1)


@pytest.fixture
def client(skep: Skep) -> Iterator[Client]:
    with Client(skep.thrift_port) as connection:
        yield connection


@pytest.fixture
def db(client: Client) -> str:
    """A new, empty database on the shared server."""
    name = f"db_{next(_database_numbers)}"
    client.create_database({"name": name})
    return name


@pytest.fixture
def iceberg(skep: Skep, db: str) -> RestTable:
    """An Iceberg table `t` in `db`, with no snapshot."""
    created = RestTable(skep, db, "t")
    created.create()
    return created
