"""Measures Skep and the Java servers in turn, on one PostgreSQL and one disk."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import rest_workloads
import sides
from harness.postgres import Postgres
from measuring import Load, Pace, Result, Round, measure, peak_memory
from programs import load_command
from sides import Launch, Side
from workloads import Workload

SKEP, JAVA, COLD, SQLITE, FLOOR = SERVERS = ("Skep", "Java", "Skep, no cache", "Skep on SQLite", "Floor")
_BESIDE_COMMITS = ("get-table", "rest-load")


@dataclass
class Footprint:
    """Of the metastore's process. Java's REST server is not counted."""

    start_seconds: float
    idle_bytes: int
    peak_bytes: int


@dataclass
class Comparison:
    workloads: Sequence[Workload]
    pace: Pace
    postgres: Postgres
    folder: Path
    results: dict[Workload, dict[str, Result]] = field(default_factory=dict)
    clients: dict[Workload, int] = field(default_factory=dict)
    beside_commits: dict[Workload, tuple[Result, float]] = field(default_factory=dict)
    """With the rate that the commits reached."""
    footprints: dict[str, Footprint] = field(default_factory=dict)

    def _measure(self, server: str, workload: Workload, side: Side, load: Load) -> None:
        print(f"{server}: {workload.name}", file=sys.stderr)
        pids = side.pids if workload.over_rest else [side.metastore_pid]
        result = measure(load, self.pace, pids, [self.postgres.pid], jvm=server == JAVA)
        self.results.setdefault(workload, {})[server] = result
        self.clients[workload] = load.clients

    def _measure_all(self, server: str, side: Side) -> tuple[dict[Workload, Load], int]:
        """Returns the loads, and the metastore's peak memory from its start on."""
        loads, peak = {}, 0
        for workload in self.workloads:
            loads[workload] = workload.prepare(side)
            self.postgres.analyze()
            peak = max(peak, peak_memory(side.metastore_pid))
            self._measure(server, workload, side, loads[workload])
        return loads, max(peak, peak_memory(side.metastore_pid))

    def _measure_beside_commits(self, side: Side, database: str, loads: Mapping[Workload, Load]) -> None:
        with sides.skep(self.folder / "second", database, {"warehouse": side.warehouse}) as second:
            work = rest_workloads.background_commits(replace(side, rest_port=second.rest_port))
            for workload in (each for each in loads if each.name in _BESIDE_COMMITS):
                print(f"Skep beside commits: {workload.name}", file=sys.stderr)
                # Long enough to outlast the warming round and the measured ones.
                seconds = self.pace.seconds * (self.pace.rounds + 1) + 2
                command = load_command(second.rest_port, ["--rate=100", *work], 16, seconds)
                with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as committing:
                    result = measure(loads[workload], self.pace, side.pids, [self.postgres.pid])
                    commits = Round()
                    commits.add(committing.communicate()[0])
                self.beside_commits[workload] = result, commits.rate

    def _measure_floors(self, loads: Mapping[Workload, Load]) -> None:
        for workload, load in loads.items():
            if not (work := load.floor):
                continue
            print(f"{FLOOR}: {workload.name}", file=sys.stderr)
            floor = Load(0, load.clients, work.copy)
            if work[0] != "replay":
                self.results[workload][FLOOR] = measure(floor, self.pace, [])
                continue
            with sides.canned(["canned", *work[1:3]], self.folder / "canned.log") as (port, pid):
                self.results[workload][FLOOR] = measure(replace(floor, port=port), self.pace, [pid])

    def _run_skep(self, servers: Sequence[str]) -> None:
        database = self.postgres.create_database()
        # The sides' folders have names of one length, because replies hold paths.
        with sides.skep(self.folder / "skep", database) as server:
            side = sides.side_of(server)
            loads, peak = self._measure_all(SKEP, side)
            self._measure_beside_commits(side, database, loads)
            server.restart()  # now its command line names its ports
            launch = Launch.of(sides.side_of(server))
            if COLD in servers:
                server.settings.update({"store.cache_size": "0", "rest.cache_size": "0"})
                server.restart()
                for workload in (each for each in loads if each.reads):
                    self._measure(COLD, workload, sides.side_of(server), loads[workload])
        self.footprints[SKEP] = Footprint(*launch.measure(), peak)
        if FLOOR in servers:
            self._measure_floors(loads)

    def run(self, servers: Sequence[str]) -> None:
        if SKEP in servers:
            self._run_skep(servers)
        if JAVA in servers:
            with sides.java(self.folder / "java", self.postgres) as side:
                launch, (_, peak) = Launch.of(side), self._measure_all(JAVA, side)
            self.footprints[JAVA] = Footprint(*launch.measure(), peak)
        if SQLITE in servers:
            with sides.skep(self.folder / "lite", None) as server:
                self._measure_all(SQLITE, sides.side_of(server))
