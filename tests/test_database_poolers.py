"""Skep behind PgBouncer."""

import psycopg
import pytest

from harness.database_checks import check_replicas_agree
from harness.hive import alter, table, with_parameters
from harness.pgbouncer import PgBouncer
from harness.server import Skep
from harness.store import sql
from harness.thrift import Client

pytestmark = pytest.mark.faults

POOLED = "?pool_mode=transaction"


@pytest.mark.parametrize(("mode", "size", "options"), [("session", 30, ""), ("transaction", 4, POOLED)])
def test_replicas_behind_a_pooler(postgres, tmp_path, mode, size, options):
    name = postgres.create_database().rpartition("/")[2]
    with PgBouncer(postgres.port, mode, size) as pooler:
        url = postgres.url(name, pooler.port)
        with Skep(tmp_path / "one", url + options) as one, Skep(tmp_path / "other", url + options) as other:
            check_replicas_agree([one, other])
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as next_client:
            left = "SELECT current_setting('enable_seqscan'), current_setting('lock_timeout'), count(*)"
            for _ in range(size):
                assert next_client.execute(f"{left} FROM pg_prepared_statements").fetchall() == [("on", "0", 0)]


def test_the_cache_notices_another_history_behind_the_same_connection(postgres, tmp_path):
    """A failover that loses the last write, after which another write gets the same event id."""
    name = postgres.create_database().rpartition("/")[2]
    with (
        PgBouncer(postgres.port, "transaction", 4) as pooler,
        Skep(tmp_path, postgres.url(name, pooler.port) + POOLED) as server,
        Client(server.thrift_port) as client,
    ):
        client.create_table(table("default", "t"))
        for reads in (0, 2):
            alter(client, with_parameters(client.get_table("default", "t"), note="lost"))
            for _ in range(reads):
                assert client.get_table("default", "t").parameters["note"] == "lost"
            sql(
                server,
                "UPDATE catalog_tables SET body = overlay(body PLACING 'kept' FROM position('lost' IN body));"
                "UPDATE events SET happened_at = happened_at + 1 WHERE id = (SELECT last_event FROM counters)",
            )
            assert client.get_table("default", "t").parameters["note"] == "kept"
