"""What the tests of database servers share."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.commits import RestTable
from harness.hive import component, lock, state, table, unlock
from harness.rest_api import Api, ok
from harness.server import Skep
from harness.store import events
from harness.thrift import Client


def on_servers(*, by_default: Sequence[str] = (), sqlite: bool = False) -> pytest.MarkDecorator:
    """Runs a test on each database server. Only those of `by_default` run without a named group."""
    groups = {"postgres": pytest.mark.faults, "mysql": pytest.mark.mysql, "mariadb": pytest.mark.mysql}
    backends = [pytest.param(name, marks=() if name in by_default else mark) for name, mark in groups.items()]
    return pytest.mark.parametrize("backend", [*(["sqlite"] if sqlite else []), *backends], indirect=True)


def is_ready(server: Skep) -> bool:
    return Api(server).send("GET", "/health/ready").status_code == 200


def check_replicas_agree(servers: Sequence[Skep]) -> None:
    """Commits, partitions and locks, each written through one replica and read through the next."""

    def work(number: int) -> None:
        writer, reader = servers[number % len(servers)], servers[(number + 1) % len(servers)]
        written, read = (RestTable(server, "default", f"iceberg_{number}") for server in (writer, reader))
        written.create()
        for snapshot in (1, 2, 3):
            ok(written.append(snapshot))
            assert read.history() == read.history() == list(range(1, snapshot + 1))
        with Client(writer.thrift_port) as one, Client(reader.thrift_port) as other:
            name = f"hive_{number}"
            one.create_table(table("default", name, partitionKeys=[{"name": "day", "type": "int"}]))
            for day in ("9", "10", "11"):
                one.append_partition("default", name, [day])
            found = other.get_partitions_by_filter("default", name, "day > 9", -1)
            assert [each["values"] for each in found] == [["10"], ["11"]]
            held, waiting = (lock(client, component("default", name)) for client in (one, other))
            assert (held.state, waiting.state) == ("ACQUIRED", "WAITING")
            unlock(one, held)
            assert state(other, waiting) == "ACQUIRED"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [kind for kind, _, _ in events(servers[0])].count("ALTER_TABLE") == 12
