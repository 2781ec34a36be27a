"""A private PostgreSQL on a loopback port.

`python -m harness.postgres COMMAND...` runs a command with SKEP_TEST_POSTGRES naming such a server.
"""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import psycopg
from psycopg import sql

from harness.system import LOOPBACK, free_port, install, read_log, run, wait_until_ready


def _programs() -> Path:
    def find() -> Path | None:
        if on_path := shutil.which("initdb"):
            return Path(on_path).resolve().parent
        installed = [initdb.parent for initdb in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
        return max(installed, key=lambda folder: float(folder.parent.name), default=None)

    if not find():
        install("postgresql")
    if not (folder := find()):
        raise RuntimeError("PostgreSQL's initdb is not on PATH")
    return folder


class Postgres:
    """Runs from `start` to `stop`, or for a `with` block. Its data is deleted at the end."""

    def __init__(self, settings: Mapping[str, object] | None = None) -> None:
        self.port = free_port()
        self._settings = {
            "listen_addresses": LOOPBACK,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 500,
            **(settings or {}),
        }
        self._numbers = itertools.count(1)

    def url(self, database: str = "postgres") -> str:
        return f"postgres://postgres@{LOOPBACK}:{self.port}/{database}"

    @property
    def pid(self) -> int:
        return self._process.pid

    def start(self) -> Self:
        programs = _programs()
        self._folder = Path(tempfile.mkdtemp(prefix="skep-postgres-"))
        if os.geteuid() == 0:
            shutil.chown(self._folder, "nobody")
        data = self._folder / "data"
        log = self._folder / "log"
        initdb: list[str | Path] = [programs / "initdb", "-D", data, "-U", "postgres", "-A", "trust"]
        if self._spawn([*initdb, "-E", "UTF8", "--locale=C", "--no-sync"], log).wait() != 0:
            raise RuntimeError(f"initdb failed:\n{read_log(log)}")
        options = [f"--{key}={value}" for key, value in self._settings.items()]
        self._process = self._spawn([programs / "postgres", "-D", data, *options], log)
        wait_until_ready(self._process, log, lambda: "ready to accept connections" in read_log(log))
        return self

    def _spawn(self, command: list[str | Path], log: Path) -> subprocess.Popen[bytes]:
        # PostgreSQL refuses to run as root.
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        with log.open("ab") as output:
            return subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                cwd=self._folder,
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
            )

    def create_database(self, name: str | None = None) -> str:
        """Makes an empty database and returns its URL."""
        name = name or f"test_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def analyze(self) -> None:
        """Brings every database's statistics up to date, as autovacuum would in time."""
        run([_programs() / "vacuumdb", "--all", "--analyze", "--maintenance-db", self.url()])

    def stop(self) -> None:
        self._process.send_signal(signal.SIGQUIT)  # no checkpoint: the data is about to go
        self._process.wait(timeout=60)
        shutil.rmtree(self._folder)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as postgres:
        return subprocess.call(command, env={**os.environ, "SKEP_TEST_POSTGRES": postgres.url()})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
