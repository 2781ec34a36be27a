"""Measures Skep, Hive's metastore and Iceberg's reference REST server in turn, on one PostgreSQL. Prints tables."""

import argparse
import os
import signal
import tempfile
from pathlib import Path

import report
import scale
from chart import chart
from compare import COLD, FLOOR, JAVA, SKEP, SQLITE, Comparison
from harness.iceberg_java import ICEBERG
from harness.peers import HIVE
from harness.postgres import Postgres
from measuring import Pace
from workloads import WORKLOADS

_SERVERS = {"skep": SKEP, "java": JAVA, "cold": COLD, "sqlite": SQLITE, "floor": FLOOR}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="SKEP_BINARY and SKEP_LOAD_BINARY name programs to use in place of release builds.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    names = [*(workload.name for workload in WORKLOADS), *scale.CASES]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the workloads and cases of scale")
    parser.add_argument("--servers", nargs="+", choices=_SERVERS, default=list(_SERVERS), help="what to compare")
    parser.add_argument("--seconds", type=float, default=5, help="the length of a round")
    parser.add_argument("--rounds", type=int, default=3, help="measured rounds, of which the median is shown")
    parser.add_argument("--warm-rounds", type=int, default=24, help="the most rounds to wait for a JVM's steady rate")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be above 0")
    if {"cold", "floor"} & set(options.servers) and "skep" not in options.servers:
        parser.error("cold and floor use the data of skep, so --servers must name that too")
    if options.chart and not {"skep", "java"} <= set(options.servers):
        parser.error("--chart needs the servers skep and java")
    return options


def main() -> None:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    pace = Pace(options.seconds, options.rounds, options.warm_rounds)
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as folder, Postgres({"shared_buffers": "512MB"}) as postgres:
        if workloads := [each for each in WORKLOADS if each.name in options.only]:
            comparison = Comparison(workloads, pace, postgres, Path(folder))
            comparison.run([_SERVERS[each] for each in options.servers])
            print(f"Java is Hive {HIVE}, with Iceberg {ICEBERG}'s reference server for REST. {os.cpu_count()} cores.\n")
            print(*report.tables(comparison), sep="\n", flush=True)
            if options.chart:
                options.chart.write_text(chart(comparison))
        if cases := [each for each in scale.CASES if each in options.only]:
            print(report.table(["At scale", "Skep"], []), end="")
            for case in cases:
                print(report.rows(scale.run_case(case, pace, postgres, Path(folder))), end="", flush=True)


if __name__ == "__main__":
    main()
