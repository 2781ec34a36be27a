"""Moves and deletions across replicas, crashes and failing storage."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.hive import eventually, external, put_file, refused, table
from harness.hive_tables import partition, partitioned
from harness.http_proxy import HttpProxy
from harness.minio import Minio
from harness.replicas import replicas
from harness.rest_api import files_in
from harness.store import sql
from harness.system import strace
from harness.thrift import Client, ThriftError

SHORT_LEASE = {"jobs.lease": "1s"}
DAYS = range(3)
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def jobs(server):
    return sql(server, "SELECT id FROM jobs")


def call(server, method, *arguments):
    with Client(server.thrift_port) as client:
        return getattr(client, method)(*arguments)


def rename(server, old, new):
    call(server, "alter_table", "default", old, {**call(server, "get_table", "default", old), "tableName": new})


def slowed(server, calls, delay):
    server.stop()
    server.prefix = strace(server.folder / "trace", calls, f"--inject={calls}:{delay}")
    server.start()


@pytest.fixture
def pair(postgres, tmp_path):
    with replicas(tmp_path, [postgres.create_database()] * 2, SHORT_LEASE) as servers:
        yield servers


def test_a_slow_move_outlasts_its_lease_and_the_start_of_another_replica(pair):
    mover, other = pair
    call(mover, "create_table", table("default", "old"))
    put_file(mover.warehouse / "old/part-0")
    other.stop()
    other.settings["jobs.lease"] = mover.settings["jobs.lease"] = "2s"
    slowed(mover, "/^rename", "delay_exit=4s")
    with ThreadPoolExecutor(1) as pool:
        renaming = pool.submit(rename, mover, "old", "new")
        eventually((mover.warehouse / "new").exists)
        other.start()
        renaming.result()
    assert files_in(mover.warehouse) == {mover.warehouse / "new/part-0"} and "Undoing" not in other.log()


@pytest.mark.parametrize("fate", ["killed after the move", "frozen after the move", "frozen before the move"])
def test_another_replica_undoes_the_move_of_a_silent_one(pair, fate):
    mover, other = pair
    call(mover, "create_table", table("default", "old"))
    file = put_file(mover.warehouse / "old/part-0")
    mover.settings["jobs.lease"] = "4s"  # so that it is not frozen in the middle of a renewal
    slowed(mover, "/^rename", "delay_enter=2s:when=1" if "before" in fate else "delay_exit=2s:when=1")
    with ThreadPoolExecutor(1) as pool:
        renaming = pool.submit(rename, mover, "old", "new")
        eventually(lambda: jobs(other) if "before" in fate else not file.exists())
        pid = mover.pid
        mover.kill() if "killed" in fate else os.kill(pid, signal.SIGSTOP)
        try:
            eventually(lambda: jobs(other) == [])
        finally:
            if "frozen" in fate:
                os.kill(pid, signal.SIGCONT)
        assert renaming.exception()
    assert files_in(other.warehouse) == {file} and call(other, "get_all_tables", "default") == ["old"]
    rename(other, "old", "new")
    assert files_in(other.warehouse) == {other.warehouse / "new/part-0"}


DROPS = {
    "table": ("drop_table", "d", "t", True),
    "partition": ("drop_partition", "d", "t", ["1"], True),
    "database": ("drop_database", "d", True, True),
}


@pytest.mark.parametrize("dropped", DROPS)
def test_another_replica_finishes_a_hive_drop_and_spares_a_successors_files(pair, tmp_path, dropped):
    dropper, other = pair
    call(dropper, "create_database", {"name": "d"})
    call(dropper, "create_table", partitioned("d", "t", "day int"))
    call(dropper, "add_partition", partition("d", "t", 1))
    folder, rows = dropper.warehouse / "d.db/t/day=1", put_file(tmp_path / "rows")
    for number in range(10_000):
        (folder / f"{number:06}_0").hardlink_to(rows)
    other.stop()
    slowed(dropper, "/^unlink", "delay_exit=10ms")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(call, dropper, *DROPS[dropped])
        eventually(lambda: len(os.listdir(folder)) < 9_990)
        dropper.kill()
    rewritten = next(folder.iterdir())
    rewritten.unlink()
    successors = {put_file(rewritten), put_file(folder / "new")}
    assert len(os.listdir(folder)) > 5_000

    other.start()
    eventually(lambda: jobs(other) == [])
    assert files_in(other.warehouse) == successors


class Gate(HttpProxy):
    """Once `closed`, lets `spared` of the requests that it `matches` pass. The rest get an error, or wait."""

    def __init__(self, port):
        super().__init__(port)
        self.reached, self.opened = threading.Event(), threading.Event()
        self.opened.set()

    def close(self, matches, spared=0, status=None):
        self.matches, self.passes, self.status = matches, threading.Semaphore(spared), status
        self.opened.clear()

    def _relay(self, request, onward):
        if self.opened.is_set() or not self.matches(request) or self.passes.acquire(blocking=False):
            return super()._relay(request, onward)
        self.reached.set()
        request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if self.status:
            return request.send_error(self.status)
        self.opened.wait(60)
        request.close_connection = True  # a server that still lives then tries again


def is_copy(request):
    return "x-amz-copy-source" in request.headers


def is_delete(request):
    return request.command == "DELETE" or "?delete" in request.path


class OnS3:
    """A table `old` with a file in each of its partitions, on a store behind a gate."""

    def __init__(self, minio, gate, new_skep):
        self.minio, self.gate, self.bucket = minio, gate, minio.create_bucket()
        warehouse = {"warehouse": f"{minio.root(self.bucket)}/w", "storage.retries": 1, "jobs.lease": "3s"}
        self.server = new_skep({**minio.settings(gate.port), **warehouse})
        call(self.server, "create_table", partitioned("default", "old", "day int"))
        call(self.server, "add_partitions", [partition("default", "old", day) for day in DAYS])
        for key in self.files_of("old"):
            minio.put(self.bucket, key, b"rows")

    def files_of(self, name):
        return [f"w/{name}/day={day}/000000_0" for day in DAYS]

    def keys_of(self, name):
        return self.minio.keys(self.bucket, f"w/{name}/")

    def assert_only(self, name, gone):
        eventually(lambda: jobs(self.server) == [])
        assert call(self.server, "get_all_tables", "default") == [name]
        assert self.minio.files(self.bucket) == self.files_of(name) and self.keys_of(gone) == []

    def crash_at_the_gate(self, work, *arguments):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(work, self.server, *arguments)
            assert self.gate.reached.wait(30)
            self.server.kill()
        self.gate.opened.set()
        assert jobs(self.server)


@pytest.fixture(scope="module")
def minio():
    with Minio() as server:
        yield server


@pytest.fixture
def s3(minio, new_skep):
    with Gate(minio.port) as gate:
        yield OnS3(minio, gate, new_skep)


@on_sqlite
def test_a_copy_that_a_crash_interrupts_is_deleted(s3):
    s3.gate.close(lambda request: is_copy(request) and "day%3D2" in request.path.replace("=", "%3D"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(rename, s3.server, "old", "new")
        eventually(lambda: s3.gate.reached.is_set() and len(s3.minio.files(s3.bucket, "w/new/")) == len(DAYS) - 1)
        s3.server.kill()
    s3.gate.opened.set()
    s3.server.start()
    s3.assert_only("old", gone="new")
    rename(s3.server, "old", "new")
    s3.assert_only("new", gone="old")


@on_sqlite
def test_a_copy_that_fails_changes_nothing(s3):
    s3.gate.close(is_copy, spared=1, status=403)
    with refused("Meta"):
        rename(s3.server, "old", "new")
    s3.assert_only("old", gone="new")


@on_sqlite
def test_what_happens_during_a_copy_is_refused_or_fails_it(s3):
    s3.gate.close(is_copy)
    with ThreadPoolExecutor(1) as pool:
        renaming = pool.submit(rename, s3.server, "old", "new")
        assert s3.gate.reached.wait(30)
        for change in (
            ("add_partition", partition("default", "old", 9)),
            ("drop_partition", "default", "old", ["1"], True),
            ("drop_table", "default", "old", True),
            ("create_table", table("default", "new")),
        ):
            with pytest.raises(ThriftError, match="is being moved"):
                call(s3.server, *change)
        s3.minio.put(s3.bucket, "w/old/day=1/inserted", b"rows")
        s3.gate.opened.set()
        assert "was changed while it was copied" in str(renaming.exception())
    assert s3.minio.files(s3.bucket) == sorted([*s3.files_of("old"), "w/old/day=1/inserted"])
    assert s3.keys_of("new") == [] and jobs(s3.server) == []


@on_sqlite
def test_a_slow_drop_spares_the_files_of_a_successor_that_did_not_wait(s3):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: s3.minio.put(s3.bucket, f"w/old/day=0/{number}"), range(1001)))
        s3.gate.close(is_delete)
        dropping = pool.submit(call, s3.server, "drop_table", "default", "old", True)
        assert s3.gate.reached.wait(30)
        s3.minio.put(s3.bucket, "w/old/successor", b"rows")
        s3.gate.opened.set()
        dropping.result()
    assert s3.minio.files(s3.bucket) == ["w/old/successor"]


@on_sqlite
def test_a_table_from_before_its_mount_keeps_its_files(new_skep, tmp_path):
    server, file = new_skep(), put_file(tmp_path / "real/t/inner/part-0")
    call(server, "create_table", external("default", "inner", "viewfs://cluster/t/inner"))
    server.settings["storage.mounts"] = f'{{"viewfs://cluster" = "file:{tmp_path}/real"}}'
    call(server.restart(), "create_table", table("default", "outer", "viewfs://cluster/t"))
    put_file(tmp_path / "real/t/part-0")
    call(server, "drop_table", "default", "outer", True)
    assert files_in(tmp_path / "real") == {file}


@on_sqlite
def test_the_source_of_a_committed_copy_goes_after_a_crash(s3):
    s3.gate.close(is_delete)
    s3.crash_at_the_gate(rename, "old", "new")
    s3.server.start()
    s3.assert_only("new", gone="old")


@on_sqlite
def test_a_drop_that_cannot_list_its_files_is_refused(s3):
    s3.gate.close(lambda _: True, status=503)
    with refused("Meta"):
        call(s3.server, "drop_table", "default", "old", True)
    s3.gate.opened.set()
    s3.assert_only("old", gone="new")


@on_sqlite
def test_a_deletion_that_fails_is_reported_and_tried_again(s3):
    s3.gate.close(is_delete, status=503)
    call(s3.server, "drop_table", "default", "old", True)
    assert "Cannot delete files" in s3.server.log() and s3.minio.files(s3.bucket) == s3.files_of("old")
    s3.gate.opened.set()
    eventually(lambda: jobs(s3.server) == [])
    assert s3.keys_of("old") == []


@on_sqlite
def test_a_resumed_drop_uses_the_trash(new_skep, tmp_path):
    server = new_skep({**SHORT_LEASE, "hive.trash": tmp_path / "trash"})
    call(server, "create_table", table("default", "t"))
    file = put_file(server.warehouse / "t/part-0")
    slowed(server, "/^rename", "delay_enter=3s")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(call, server, "drop_table", "default", "t", True)
        eventually(lambda: jobs(server))
        server.kill()
    assert file.exists()
    server.prefix = []
    server.start()
    eventually(lambda: jobs(server) == [])
    assert files_in(tmp_path / "trash") == {tmp_path / "trash/Current" / file.relative_to("/")}
    assert not file.parent.exists()
