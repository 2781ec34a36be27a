"""A private MySQL or MariaDB on a loopback port."""

import os
import shutil
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pymysql

from harness.database_server import DatabaseServer
from harness.system import LOOPBACK, conda, install


def connect(url: str) -> Any:
    parts = urlsplit(url)
    place = {"host": LOOPBACK, "port": parts.port, "user": parts.username, "database": parts.path.lstrip("/")}
    return pymysql.connect(**place, autocommit=True)


def query(url: str, statement: str) -> list[Any]:
    """Runs and commits one statement, and returns its rows. Bytes that are text come as text."""

    def readable(value: object) -> object:
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value

    with connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return [tuple(map(readable, row)) for row in cursor.fetchall()]


class _Family(DatabaseServer):
    _READY = "ready for connections"
    _CLEAN_STOP = signal.SIGTERM
    _QUICK_STOP = signal.SIGKILL
    _RUNS_AS_ROOT = True

    def __init__(self, settings: Mapping[str, object] | None = None) -> None:
        """A change to `settings` holds from the next `resume`."""
        super().__init__()
        self.settings = {"bind-address": LOOPBACK, "port": self.port, "max-connections": 500, **(settings or {})}

    def url(self, database: str = "mysql", port: int | None = None) -> str:
        return f"mysql://root@{LOOPBACK}:{port or self.port}/{database}"

    def execute(self, statement: str) -> None:
        query(self.url(), statement)

    def _basics(self, data: Path) -> list[str]:
        user = ["--user=root"] if os.geteuid() == 0 else []
        return ["--no-defaults", *user, f"--datadir={data}", f"--tmpdir={data.parent}"]

    def _options(self, data: Path) -> list[str]:
        # Proxies in tests close connections during the handshake, for which the server would block the host.
        settings = {"socket": data.parent / "socket", "max-connect-errors": 1_000_000, **self.settings}
        # A file for each table makes every new store slow to create and to delete.
        settings.setdefault("innodb-file-per-table", "OFF")
        return [*self._basics(data), *(f"--{key}={value}" for key, value in settings.items())]


class MySql(_Family):
    def _initialize_command(self, data: Path) -> list[str | Path]:
        return [conda("mysql-server", "9.6") / "mysqld", *self._basics(data), "--initialize-insecure"]

    def _serve_command(self, data: Path) -> list[str | Path]:
        lean = ["--mysqlx=OFF", "--performance-schema=OFF"]
        if "ssl-cert" not in self.settings:
            lean.append("--tls-version=")  # it would make its own certificate, and proxies could not read along
        return [conda("mysql-server", "9.6") / "mysqld", *self._options(data), *lean]


def _mariadb_program(name: str) -> str:
    def find() -> str | None:
        return shutil.which(name) or shutil.which(name, path="/usr/sbin")

    if not find():
        # Unlike mariadb-server, these start no service.
        install("mariadb-server-core", "mariadb-client-core")
    if not (found := find()):
        raise RuntimeError(f"MariaDB's {name} is not on PATH")
    return found


class MariaDb(_Family):
    def _initialize_command(self, data: Path) -> list[str | Path]:
        options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        return [_mariadb_program("mariadb-install-db"), *self._basics(data), *options]

    def _serve_command(self, data: Path) -> list[str | Path]:
        return [_mariadb_program("mariadbd"), *self._options(data)]
