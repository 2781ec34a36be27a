"""Measures Skep, then Hive's metastore and Iceberg's reference REST server, on one PostgreSQL. Prints a table."""

import argparse
import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sides
from harness.iceberg_java import ICEBERG
from harness.peers import HIVE
from harness.postgres import Postgres
from harness.system import ROOT, prepare_rust, run
from measuring import Figures, run_round, warm_up
from workloads import WORKLOADS, Workload


@dataclass(frozen=True)
class Result:
    rounds: list[Figures]
    steady: bool

    @property
    def median(self) -> Figures:
        return sorted(self.rounds, key=lambda figures: figures.rate)[len(self.rounds) // 2]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="SKEP_BINARY and SKEP_LOAD_BINARY name programs to use in place of release builds.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    names = [workload.name for workload in WORKLOADS]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the workloads to run")
    parser.add_argument("--seconds", type=float, default=10, help="the length of a round")
    parser.add_argument("--rounds", type=int, default=3, help="measured rounds, of which the median is shown")
    parser.add_argument("--warm-rounds", type=int, default=24, help="the most rounds to wait for a steady rate")
    options = parser.parse_args()
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be above 0")
    return options


def _program(package: str, variable: str) -> Path:
    if given := os.environ.get(variable):
        return Path(given).resolve()
    print(f"Building {package}", file=sys.stderr)
    prepare_rust()
    run(["cargo", "build", "--locked", "--release", "--package", package], cwd=ROOT, timeout=3600)
    return ROOT / "target" / "release" / package


def _measure(
    workload: Workload, side: sides.Side, postgres: Postgres, load_client: Path, options: argparse.Namespace
) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        port, load = workload.prepare(side, Path(scratch))
        postgres.analyze()
        command = [load_client, str(port), str(workload.clients), str(options.seconds), *load]
        next_round = partial(run_round, command, [*side.pids, postgres.pid])
        steady = warm_up(next_round, options.warm_rounds)
        return Result([next_round() for _ in range(options.rounds)], steady)


def _print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def _print_table(results: dict[Workload, dict[str, Result]]) -> None:
    headings = ("Work", "Clients", "Server", "Calls/s", "Range", "p50, ms", "p99, ms", "CPU a call, ms")
    _print_row(*headings)
    _print_row(*("---" for _ in headings))
    for workload, by_server in results.items():
        work: tuple[object, object] = (workload.title, workload.clients)
        for server, result in by_server.items():
            figures, rates = result.median, [each.rate for each in result.rounds]
            spread = f"{min(rates):,.0f} to {max(rates):,.0f}" + ("" if result.steady else ", not yet steady")
            times = (f"{seconds * 1000:.3f}" for seconds in (figures.p50, figures.p99, figures.cpu_per_call))
            _print_row(*work, server, f"{figures.rate:,.0f}", spread, *times)
            work = ("", "")
        ours, theirs = by_server["Skep"].median, by_server["Java"].median
        ratios = (theirs.p50 / ours.p50, theirs.p99 / ours.p99, theirs.cpu_per_call / ours.cpu_per_call)
        _print_row(*work, "Ratio", f"**{ours.rate / theirs.rate:.1f}x**", "", *(f"{ratio:.1f}x" for ratio in ratios))


def main() -> None:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    binary, load_client = _program("skep", "SKEP_BINARY"), _program("skep-load", "SKEP_LOAD_BINARY")
    results: dict[Workload, dict[str, Result]] = {each: {} for each in WORKLOADS if each.name in options.only}
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as folder, Postgres({"shared_buffers": "512MB"}) as postgres:
        # The folders' names are equally long, because replies hold paths.
        servers = {
            "Skep": sides.skep(Path(folder, "skep"), postgres, binary),
            "Java": sides.java(Path(folder, "java"), postgres),
        }
        for name, server in servers.items():
            with server as side:
                for workload in results:
                    print(f"{name}: {workload.name}", file=sys.stderr)
                    results[workload][name] = _measure(workload, side, postgres, load_client, options)
    print(f"\nJava is Hive {HIVE}, with Iceberg {ICEBERG}'s reference server for REST. {os.cpu_count()} cores.")
    print("CPU is the servers' plus PostgreSQL's. A ratio above 1 is in Skep's favour.\n")
    _print_table(results)


if __name__ == "__main__":
    main()
