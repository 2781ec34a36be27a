"""Skep alone, with many tables, partitions, snapshots and connections. Each case gets a new server and store.

The Hive tables lie in a bucket that is not configured, so that loading them makes no directories.
"""

import itertools
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

import hive_data as data
import rest_workloads
import sides
from harness.postgres import Postgres
from harness.system import LOOPBACK, run
from harness.thrift import Client, encode_call
from measuring import Load, Pace, Result, Round, measure, memory, peak_memory, reset_peak_memory, run_round
from programs import Arguments, load_command
from report import megabytes, milliseconds
from scripts import decode, http_request, write_requests
from sides import Side

Row = tuple[str, str]
_BUCKET = "s3a://elsewhere"


def _reading(side: Side, pace: Pace, calls: list[bytes]) -> Result:
    script = side.folder / "reads.script"
    data.record(side.thrift_port, script, calls)
    return measure(Load(side.thrift_port, 1, lambda: ["replay", "thrift", script]), pace, side.pids)


def _growth(what: str, small: Result, large: Result) -> Row:
    return what, f"p50 {milliseconds(small.p50)} ms, then {milliseconds(large.p50)} ms: {large.p50 / small.p50:.2f}x"


def _create_tables(side: Side, numbers: range) -> None:
    clients = min(len(numbers), 32)
    first = data.table("default", data.table_name(0), f"{_BUCKET}/{data.table_name(0)}", 50)
    data.send(side.thrift_port, side.folder, data.for_each_table(encode_call("create_table", first), numbers), clients)


def _get_tables(count: int) -> list[bytes]:
    call = encode_call("get_table_req", {"dbName": "default", "tblName": data.table_name(0)})
    return list(data.for_each_table(call, (number * 7919 % count for number in range(count))))


def _create_partitions(side: Side, name: str, count: int) -> None:
    create = encode_call("create_table", data.partitioned_table("default", name, f"{_BUCKET}/{name}"))
    adds = data.add_partitions_calls("default", name, f"{_BUCKET}/{name}", count)
    data.send(side.thrift_port, side.folder, itertools.chain([create], adds))


def tables(side: Side, pace: Pace, postgres: Postgres) -> Iterator[Row]:
    results = []
    for numbers in (range(10_000), range(10_000, 100_000)):
        _create_tables(side, numbers)
        postgres.analyze()
        results.append(_reading(side, pace, _get_tables(numbers.stop)))
    yield _growth("`get_table_req` over all of 10,000 tables, then of 100,000", *results)


def partitions(side: Side, pace: Pace, postgres: Postgres) -> Iterator[Row]:
    points, filters = [], []
    for name, count in (("small", 100_000), ("large", 1_000_000)):
        _create_partitions(side, name, count)
        postgres.analyze()
        names = map(data.partition_name, data.spread(10_000, count))
        points.append(_reading(side, pace, [encode_call("get_partition_by_name", "default", name, n) for n in names]))
        days = (f'day = "{data.day(n)}"' for n in data.spread(1000, count // data.PARTITIONS_A_DAY))
        calls = [encode_call("get_partitions_by_filter", "default", name, day, -1) for day in days]
        filters.append(_reading(side, pace, calls))
    yield _growth("`get_partition_by_name` in 100,000 partitions, then in 1,000,000", *points)
    yield _growth("`get_partitions_by_filter` with 100 matches, likewise", *filters)
    yield _fetch_all(side)


def _fetch_all(side: Side) -> Row:
    calls = [encode_call("get_partitions", "default", "large", most) for most in (0, 1, -1)]
    none, one = data.record(side.thrift_port, side.folder / "few.script", calls[:2])
    assert len(decode(one)) == 1
    size = len(none) + 1_000_000 * (len(one) - len(none))
    reader = write_requests(side.folder / "reader.script", [encode_call("get_table", "default", "small")])
    script = write_requests(side.folder / "all.script", calls[2:])

    reset_peak_memory(side.metastore_pid)
    before, started, others = memory(side.metastore_pid), time.perf_counter(), Round()
    with subprocess.Popen(load_command(side.thrift_port, ["record", script])) as fetching:
        while fetching.poll() is None:
            others.add(run(load_command(side.thrift_port, ["--rate=200", "replay", "thrift", reader], 1, 0.5)))
    seconds, peak = time.perf_counter() - started, peak_memory(side.metastore_pid)
    assert fetching.returncode == 0 and script.stat().st_size == 8 + len(calls[2]) + size
    script.unlink()
    return (
        "`get_partitions` of all 1,000,000",
        f"{megabytes(size)} in {seconds:.1f} s, while memory goes from {megabytes(before)} to {megabytes(peak)}. "
        f"Another client's `get_table` has p50 {milliseconds(others.percentile(50))} ms and "
        f"p99 {milliseconds(others.percentile(99))} ms",
    )


def snapshots(side: Side, pace: Pace, _: Postgres) -> Iterator[Row]:
    table = rest_workloads.Table(side, rest_workloads.new_namespace(side, "long"), "events")
    for first in (1, 5001):
        table.commit(table.append(range(first, first + 5000)))
    commits = [http_request(table.path, table.append([number])) for number in range(10_001, 10_041)]
    script = write_requests(side.folder / "long.script", commits)
    commit = run_round(Load(side.rest_port, 1, lambda: ["replay", "http", script, "--once"]), 0, [])
    table.check_snapshots(10_040)
    size = len(table.load().content)
    write = run_round(Load(0, 1, lambda: ["sync-files", side.folder / "floor", str(size)]), 1, [])
    ours, least = commit.percentile(50), write.percentile(50)
    yield (
        "An append to a table of 10,000 snapshots",
        f"p50 {milliseconds(ours)} ms with the reply, against {milliseconds(least)} ms to write and sync its "
        f"{megabytes(size)}: {ours / least:.1f}x",
    )


def idle_connections(side: Side, _: Pace, __: Postgres) -> Iterator[Row]:
    _create_tables(side, range(1))
    table = rest_workloads.Table(side, rest_workloads.new_namespace(side, "idle"), "events")
    with ExitStack() as connections:
        for _each in range(5000):
            connections.enter_context(Client(side.thrift_port)).get_all_databases()
        with_thrift = memory(side.metastore_pid)
        for _each in range(5000):
            connection = HTTPConnection(LOOPBACK, side.rest_port, timeout=60)
            connections.callback(connection.close)
            connection.request("GET", table.path)
            response = connection.getresponse()
            assert response.read() and response.status == 200
        with_both = memory(side.metastore_pid)
    yield (
        "5,000 idle connections, each used once",
        f"{megabytes(with_thrift)} in all for Thrift; {megabytes(with_both)} with 5,000 more for REST",
    )


def overload(side: Side, pace: Pace, _: Postgres) -> Iterator[Row]:
    _create_partitions(side, "events", 10_000)
    names = [data.partition_name(number) for number in range(1000)]
    call = encode_call("get_partitions_by_names", "default", "events", names)
    reads: Arguments = ["replay", "thrift", write_requests(side.folder / "heavy.script", [call]), "--tolerate"]
    writes = [*rest_workloads.background_commits(side), "--tolerate"]
    for what, port, work in (("REST commits", side.rest_port, writes), ("1,000 partitions", side.thrift_port, reads)):
        figures = []
        for clients in (20, 200, 2000):
            reset_peak_memory(side.metastore_pid)
            done = run_round(Load(port, clients, work.copy), pace.seconds, [])
            peak, refused = megabytes(peak_memory(side.metastore_pid)), done.refusals.total()
            figures.append(f"{done.rate:,.0f}/s in {peak}" + (f" ({refused:,} refused)" if refused else ""))
        yield f"20, 200 and 2,000 clients that ask for {what} without a pause", "; ".join(figures)


CASES: dict[str, Callable[[Side, Pace, Postgres], Iterator[Row]]] = {
    case.__name__.replace("_", "-"): case for case in (tables, partitions, snapshots, idle_connections, overload)
}


def run_case(name: str, pace: Pace, postgres: Postgres, folder: Path) -> list[Row]:
    print(f"Scale: {name}", file=sys.stderr)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with sides.skep(folder / name, postgres.create_database()) as server:
        return list(CASES[name](sides.side_of(server), pace, postgres))
