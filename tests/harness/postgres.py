"""A private PostgreSQL on a loopback port."""

import shutil
import signal
from collections.abc import Mapping
from pathlib import Path

import psycopg

from harness.database_server import DatabaseServer
from harness.system import LOOPBACK, install, run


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


class Postgres(DatabaseServer):
    _READY = "ready to accept connections"
    _CLEAN_STOP = signal.SIGINT
    _QUICK_STOP = signal.SIGQUIT

    def __init__(self, settings: Mapping[str, object] | None = None) -> None:
        """A change to `settings` holds from the next `resume`."""
        super().__init__()
        self.settings = {
            "listen_addresses": LOOPBACK,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 500,
            **(settings or {}),
        }

    def url(self, database: str = "postgres", port: int | None = None) -> str:
        return f"postgres://postgres@{LOOPBACK}:{port or self.port}/{database}"

    def execute(self, statement: str) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement.encode())

    def _initialize_command(self, data: Path) -> list[str | Path]:
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        return [_programs() / "initdb", "-D", data, *options]

    def _serve_command(self, data: Path) -> list[str | Path]:
        return [_programs() / "postgres", "-D", data, *(f"--{key}={value}" for key, value in self.settings.items())]

    def analyze(self) -> None:
        """Brings every database's statistics up to date, as autovacuum would in time."""
        run([_programs() / "vacuumdb", "--all", "--analyze", "--maintenance-db", self.url()])
