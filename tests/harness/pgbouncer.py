"""Debian's PgBouncer on a loopback port, in front of a private PostgreSQL."""

import shutil
from typing import Self

from harness.database_server import spawn, unprivileged_folder
from harness.system import LOOPBACK, accepts, free_port, install, wait_until_ready


def _program() -> str:
    def find() -> str | None:
        return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

    if not find():
        install("pgbouncer")
    if not (found := find()):
        raise RuntimeError("pgbouncer is not on PATH")
    return found


class PgBouncer:
    """Runs for a `with` block, with `size` server connections for each database."""

    def __init__(self, target_port: int, mode: str, size: int) -> None:
        self.port = free_port()
        self._settings = f"""
            [databases]
            * = host={LOOPBACK} port={target_port} user=postgres
            [pgbouncer]
            listen_addr = {LOOPBACK}
            listen_port = {self.port}
            unix_socket_dir =
            auth_type = any
            pool_mode = {mode}
            default_pool_size = {size}
            server_round_robin = 1
            server_login_retry = 1
        """

    def __enter__(self) -> Self:
        self._folder = unprivileged_folder("skep-pgbouncer-")
        settings, log = self._folder / "pgbouncer.ini", self._folder / "log"
        settings.write_text("\n".join(line.strip() for line in self._settings.splitlines()))
        self._process = spawn([_program(), settings], log)
        wait_until_ready(self._process, log, lambda: accepts(self.port))
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait(timeout=60)
        shutil.rmtree(self._folder)
