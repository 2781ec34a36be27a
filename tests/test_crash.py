"""An acknowledged write is durable and whole, and work that a crash interrupts is finished or undone."""

import itertools
import json
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from harness.catalogs import rest_catalog
from harness.commits import RestTable, appended, pointer
from harness.hive import alter, eventually, expecting, put_file, table
from harness.rest_api import files_in, ok, path_of
from harness.store import events, sql
from harness.system import strace
from harness.thrift import Client

KILLS = 20
SHORT_LEASE = {"jobs.lease": "1s"}


def create_over_thrift(server, number):
    with Client(server.thrift_port) as client:
        client.create_table(table("default", f"hive_{number}"))


def create_over_rest(server, number):
    RestTable(server, "default", f"iceberg_{number}").create()


def append_over_thrift(server, number):
    with Client(server.thrift_port) as client:
        base = client.get_table("default", "over_thrift")
        alter(client, appended(base, number), **expecting(pointer(base)))


def append_over_rest(server, number):
    ok(RestTable(server, "default", "over_rest").append(number))


def test_kill_9_under_load_loses_no_acknowledged_write(new_skep):
    server = new_skep()
    for name in ("over_thrift", "over_rest"):
        RestTable(server, "default", name).create()
    acknowledged = {write: [] for write in (create_over_thrift, create_over_rest, append_over_thrift, append_over_rest)}
    numbers, pauses = itertools.count(1), random.Random(0)

    def write_until_killed(write):
        with suppress(OSError):
            for number in itertools.islice(numbers, 10_000):
                write(server, number)
                acknowledged[write].append(number)

    for _ in range(KILLS):
        counts = {write: len(done) for write, done in acknowledged.items()}
        with ThreadPoolExecutor(len(acknowledged)) as pool:
            writers = [pool.submit(write_until_killed, write) for write in acknowledged]
            try:
                eventually(lambda counts=counts: all(len(acknowledged[each]) > counts[each] for each in counts))
                time.sleep(pauses.uniform(0, 0.05))
            finally:
                server.kill()
                for writer in writers:
                    writer.result()

        with Client(server.start().thrift_port) as client:
            rows = client.get_table_objects_by_name("default", client.get_all_tables("default"))
        names = {row.tableName for row in rows}
        assert names >= {f"hive_{number}" for number in acknowledged[create_over_thrift]}
        assert names >= {f"iceberg_{number}" for number in acknowledged[create_over_rest]}
        for row in rows:
            assert path_of(row.sd.location).is_dir()
            if not row.tableName.startswith("hive_"):
                assert json.loads(path_of(pointer(row)).read_text())["location"] == row.sd.location
        recorded = events(server)
        assert sorted(name for kind, _, name in recorded if kind == "CREATE_TABLE") == sorted(names)
        for name, write in (("over_thrift", append_over_thrift), ("over_rest", append_over_rest)):
            history = RestTable(server, "default", name).history()
            assert set(history) >= set(acknowledged[write])
            assert recorded.count(("ALTER_TABLE", "default", name)) == len(history)


def test_a_metadata_file_and_its_folder_are_synced_before_the_pointer_names_it(new_skep, tmp_path):
    log = tmp_path / "trace"
    # With --successful-only a call is printed whole when it returns, so the lines are in order of completion.
    options = ["--successful-only", "--decode-fds=path", "--string-limit=100000"]
    server = new_skep(prefix=strace(log, "fsync,fdatasync,write,writev,pwrite64,sendto", *options))
    iceberg = RestTable(server, "default", "t")
    created, committed = (path_of(each["metadata-location"]) for each in (iceberg.create(), iceberg.append(1).json()))
    server.stop()
    lines = log.read_text().splitlines()

    def first(pattern, after=0):
        found = [number for number in range(after, len(lines)) if re.search(pattern, lines[number])]
        assert found, f"no system call matches {pattern}"
        return found[0]

    def synced(path, after=0):
        return first(rf"f(data)?sync\(\d+<{re.escape(str(path))}>", after)

    wal = server.data_dir / "skep.db-wal"
    to_the_store = r"sendto\(" if server.database else rf"pwrite64\(\d+<{re.escape(str(wal))}>"
    for file in (created, committed):
        written = first(rf"write\(\d+<{re.escape(str(file))}>")
        swap = first(f"{to_the_store}.*{re.escape(file.name)}")
        assert synced(file, written) < swap and synced(file.parent, written) < swap
        durable = first(r"sendto\(.*COMMIT", swap) if server.database else synced(wal, swap)
        assert durable < first("HTTP/1.1 200", written)
        if file == created:
            assert synced(file.parents[1]) < swap and synced(file.parents[2]) < swap


@pytest.mark.parametrize("pause", ["delay_enter", "delay_exit"], ids=["before the move", "after the move"])
def test_a_rename_that_a_crash_interrupts_is_undone(new_skep, tmp_path, pause):
    server = new_skep(SHORT_LEASE, strace(tmp_path / "trace", "/^rename", f"--inject=/^rename:{pause}=3s"))
    old, new = server.warehouse / "old", server.warehouse / "new"
    with Client(server.thrift_port) as client, ThreadPoolExecutor(1) as pool:
        client.create_table(table("default", "old"))
        put_file(old / "part-0")
        renamed = {**client.get_table("default", "old"), "tableName": "new"}
        renaming = pool.submit(client.alter_table, "default", "old", renamed)
        eventually(new.exists if pause == "delay_exit" else lambda: sql(server, "SELECT id FROM jobs"))
        server.kill()
        assert isinstance(renaming.exception(), ConnectionError)
    assert len(sql(server, "SELECT id FROM jobs")) == 1

    server.prefix = []
    with Client(server.start().thrift_port) as client:
        assert client.get_all_tables("default") == ["old"]
        assert (old / "part-0").exists() and not new.exists()
        client.alter_table("default", "old", renamed)
    assert (new / "part-0").exists() and sql(server, "SELECT id FROM jobs") == []


def test_a_purge_resumes_after_a_crash_and_deletes_only_what_it_recorded(new_skep, tmp_path):
    server = new_skep(SHORT_LEASE, strace(tmp_path / "trace", "/^unlink", "--inject=/^unlink:delay_exit=10ms"))
    catalog = rest_catalog(server)
    doomed = catalog.create_table("default.t", pyarrow.schema([("n", pyarrow.int64())]))
    folder = path_of(doomed.location())
    # Links to one file are far quicker to make and to delete than files.
    rows = put_file(tmp_path / "rows")
    (folder / "data").mkdir()
    with doomed.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        for file in (folder / f"data/{number}.parquet" for number in range(10_000)):
            file.hardlink_to(rows)
            snapshot.append_data_file(
                DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=f"file:{file}",
                    file_format=FileFormat.PARQUET,
                    partition=Record(),
                    record_count=1,
                    file_size_in_bytes=4,
                )
            )

    def data_files():
        return len(os.listdir(folder / "data"))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(catalog.purge_table, "default.t")
        eventually(lambda: data_files() < 9_990)
        server.kill()
    assert data_files() > 0
    successors = put_file(folder / "data/successor.parquet")

    server.prefix = []
    server.start()
    eventually(lambda: sql(server, "SELECT id FROM jobs") == [])
    assert files_in(folder) == {successors}
    assert not rest_catalog(server).table_exists("default.t")
