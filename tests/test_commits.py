"""Writers of every kind on one Iceberg table, and what each protocol sees of the other's commits."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow
import pytest
from hive_metastore.ttypes import LockResponse, LockState, MetaException
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table.snapshots import ancestors_of

from harness.catalogs import hive_catalog, rest_catalog
from harness.commits import RestTable, appended, pointer
from harness.hive import MODIFIED, alter, columns, component, eventually, expecting, lock, state, unlock
from harness.rest_api import append, ok
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]

APPENDS = 50
PYICEBERG_APPENDS = 6  # it is too slow for more
ROWS = pyarrow.schema([("writer", pyarrow.string()), ("n", pyarrow.int64())])


class LockFree:
    """Makes PyIceberg's Thrift client commit as Java's does without locks: by a conditional alter."""

    def __init__(self, connection):
        self._connection = connection

    def __enter__(self):
        self._client = self._connection.__enter__()
        return self

    def __exit__(self, *error):
        return self._connection.__exit__(*error)

    def __getattr__(self, method):
        return getattr(self._client, method)

    def lock(self, _):
        return LockResponse(0, LockState.ACQUIRED)

    def unlock(self, _):
        pass

    def alter_table_with_environment_context(self, dbname, tbl_name, new_tbl, environment_context):
        environment_context.properties |= expecting(new_tbl.parameters["previous_metadata_location"])
        self._client.alter_table_with_environment_context(dbname, tbl_name, new_tbl, environment_context)


def is_applied(client, row, **context):
    try:
        alter(client, row, **context)
    except ThriftError as error:
        assert MODIFIED in error.message
        return False
    return True


def test_locking_lock_free_and_rest_writers_lose_no_snapshot(skep, db, iceberg):
    def locking(client, snapshot_id):
        held = lock(client, component(db, "t"))
        eventually(lambda: state(client, held) == "ACQUIRED")
        applied = is_applied(client, appended(client.get_table(db, "t"), snapshot_id))
        unlock(client, held)
        return applied

    def lock_free(client, snapshot_id):
        base = client.get_table(db, "t")
        return is_applied(client, appended(base, snapshot_id), **expecting(pointer(base)))

    def over_rest(_, snapshot_id):
        status = RestTable(skep, db, "t").append(snapshot_id).status_code
        assert status in (200, 409)
        return status == 200

    def run(writer):
        with Client(skep.thrift_port) as client:
            attempts = itertools.islice(ids, APPENDS * 40)
            return list(itertools.islice((each for each in attempts if writer(client, each)), APPENDS))

    ids = itertools.count(1)
    with ThreadPoolExecutor(3) as pool:
        acknowledged = list(pool.map(run, [locking, lock_free, over_rest]))
    assert [len(each) for each in acknowledged] == [APPENDS] * 3
    assert sorted(iceberg.history()) == sorted(itertools.chain(*acknowledged))


def append_all(writer, catalog, name):
    """Returns the ids of the snapshots that were acknowledged."""
    acknowledged = []
    for _ in range(PYICEBERG_APPENDS * 40):
        table = catalog.load_table(name)
        try:
            table.append(pyarrow.table({"writer": [writer], "n": [len(acknowledged)]}, ROWS))
            acknowledged.append(table.current_snapshot().snapshot_id)
        except CommitFailedException:
            pass
        except MetaException as error:
            assert MODIFIED in error.message
        if len(acknowledged) == PYICEBERG_APPENDS:
            break
    return acknowledged


def test_pyiceberg_writers_of_each_kind_lose_no_row(skep, rest, db):
    name = f"{db}.t"
    rest.create_table(name, ROWS, properties={"commit.retry.num-retries": "0"})  # append_all retries
    polling = {"lock-check-min-wait-time": "0.01", "lock-check-max-wait-time": "0.02", "lock-check-retries": "1000"}
    catalogs = {"locking": hive_catalog(skep, **polling), "lock-free": hive_catalog(skep), "rest": rest_catalog(skep)}
    catalogs["lock-free"]._client = LockFree(catalogs["lock-free"]._client)
    with ThreadPoolExecutor(3) as pool:
        acknowledged = list(pool.map(append_all, catalogs, catalogs.values(), [name] * 3))

    table = rest.load_table(name)
    history = [snapshot.snapshot_id for snapshot in ancestors_of(table.current_snapshot(), table.metadata)]
    assert sorted(history) == sorted(snapshot_id for ids in acknowledged for snapshot_id in ids)
    rows = sorted((row["writer"], row["n"]) for row in table.scan().to_arrow().to_pylist())
    assert rows == sorted((writer, n) for writer in catalogs for n in range(PYICEBERG_APPENDS))


def test_of_racing_commits_on_one_base_exactly_one_wins(skep, client, db, iceberg):
    def over_thrift(base, _, snapshot_id, conditional):
        with Client(skep.thrift_port) as writer:
            new = appended(base, snapshot_id)
            start.wait()
            return is_applied(writer, new, **(expecting(pointer(base)) if conditional else {})) and snapshot_id

    def over_rest(_, metadata, snapshot_id):
        start.wait()
        status = RestTable(skep, db, "t").commit(append(metadata, snapshot_id)).status_code
        assert status in (200, 409)
        return status == 200 and snapshot_id

    writers = [partial(over_thrift, conditional=True), partial(over_thrift, conditional=False), over_rest] * 2
    start, ids, winners = threading.Barrier(len(writers), timeout=60), itertools.count(1), []
    with ThreadPoolExecutor(len(writers)) as pool:
        for _ in range(20):
            base = client.get_table(db, "t"), iceberg.load()["metadata"]
            outcomes = [pool.submit(writer, *base, next(ids)) for writer in writers]
            [winner] = [outcome.result() for outcome in outcomes if outcome.result()]
            winners.append(winner)
    assert iceberg.history() == winners


def test_a_load_with_an_old_etag_sees_a_thrift_commit(client, db, iceberg):
    for snapshot_id in range(1, 21):
        known = {"If-None-Match": iceberg.get().headers["ETag"]}
        assert iceberg.get(known).status_code == 304
        alter(client, appended(client.get_table(db, "t"), snapshot_id))
        assert ok(iceberg.get(known))["metadata"]["current-snapshot-id"] == snapshot_id


def test_a_thrift_read_sees_a_rest_commit(client, db, iceberg):
    for snapshot_id in range(1, 21):
        committed = ok(iceberg.append(snapshot_id))
        assert pointer(client.get_table(db, "t")) == committed["metadata-location"]


@pytest.mark.parametrize("door", ["hive", "rest"])
def test_hive_columns_follow_an_iceberg_drop_and_move(request, client, db, door):
    schema = pyarrow.schema([("a", pyarrow.string()), ("b", pyarrow.int64()), ("c", pyarrow.string())])
    table = request.getfixturevalue(door).create_table(f"{db}.t", schema)
    table.update_schema().delete_column("a").commit()
    assert client.get_table(db, "t").sd.cols == columns("b bigint", "c string")
    table.update_schema().move_first("c").commit()
    assert client.get_table(db, "t").sd.cols == columns("c string", "b bigint")
