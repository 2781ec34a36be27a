"""A `skep serve` process."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from harness.system import LOOPBACK, ROOT, children, read_log, wait_until_ready

_THRIFT_READY = re.compile(r"Thrift listening on [\d.]+:(\d+)\D")
_REST_READY = re.compile(r"REST listening on http://[\d.]+:(\d+)\D")


def default_binary() -> Path:
    return Path(os.environ.get("SKEP_BINARY") or ROOT / "target" / "debug" / "skep").resolve()


def _variable(key: str, value: object) -> tuple[str, str]:
    return "SKEP_" + key.replace(".", "_").upper(), str(value).lower() if isinstance(value, bool) else str(value)


class Skep:
    """A server that keeps its data and its log in `folder`.

    `database` is a URL, or None for the default SQLite file. `settings` maps configuration keys, such as
    `locks.timeout`, to values. `prefix` is a command to run the server under, such as strace. The first start picks
    free ports, and later starts use them again. A change to `settings` or `prefix` holds from the next start.
    `shutdown.delay` is 0 unless it is given.
    """

    def __init__(
        self,
        folder: Path,
        database: str | None = None,
        settings: Mapping[str, object] | None = None,
        prefix: Sequence[str | Path] = (),
        binary: Path | None = None,
    ) -> None:
        self.folder = folder
        self.database = database
        self.settings = dict(settings or {})
        self.prefix = list(prefix)
        self.binary = binary or default_binary()
        self.data_dir = folder / "data"
        self.log_file = folder / "skep.log"
        self.thrift_port = 0
        self.rest_port = 0
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def warehouse(self) -> Path:
        return Path(str(self.settings.get("warehouse", self.data_dir / "warehouse")).removeprefix("file:"))

    @property
    def thrift_uri(self) -> str:
        return f"thrift://{LOOPBACK}:{self.thrift_port}"

    @property
    def rest_uri(self) -> str:
        return f"http://{LOOPBACK}:{self.rest_port}"

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        """The server's own process, which under a prefix may be a child of the one that was started."""
        assert self._process, "the server is not started"
        wrapped = children(self._process.pid) if self.prefix else []
        return wrapped[0] if wrapped else self._process.pid

    def log(self) -> str:
        """What every start so far has logged."""
        return read_log(self.log_file)

    def _arguments(self) -> list[str | Path]:
        arguments: list[str | Path] = ["serve", "--data-dir", self.data_dir]
        arguments += ["--thrift-listen", f"{LOOPBACK}:{self.thrift_port}"]
        return [*arguments, "--database", self.database] if self.database else arguments

    def start(self) -> Self:
        assert not self._process, "the server is already started"
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [*self.prefix, self.binary, *self._arguments(), "--rest-listen", f"{LOOPBACK}:{self.rest_port}"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SKEP_")}
        environment.update(_variable(key, value) for key, value in {"shutdown.delay": "0s", **self.settings}.items())
        with self.log_file.open("ab") as log:
            earlier = len(self.log())
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)

        def ports() -> tuple[int, int] | None:
            logged = self.log()
            # The REST port is named last, and a gateway has no other.
            thrift, rest = (line.search(logged, earlier) for line in (_THRIFT_READY, _REST_READY))
            return (int(thrift[1]) if thrift else 0, int(rest[1])) if rest else None

        try:
            self.thrift_port, self.rest_port = wait_until_ready(self._process, self.log_file, ports)
        except BaseException:
            self.kill()
            raise
        return self

    def _end(self, how: signal.Signals) -> int:
        assert self._process, "the server is not started"
        if self.running:
            os.kill(self.pid, how)
        code = self._process.wait(timeout=60)
        self._process = None
        return code

    def send(self, how: signal.Signals) -> None:
        """Sends a signal and does not wait."""
        os.kill(self.pid, how)

    def kill(self) -> None:
        """Ends the server as `kill -9` does."""
        self._end(signal.SIGKILL)

    def stop(self) -> None:
        """Ends the server with SIGTERM, if it is started. Fails unless it exits with 0 and has never panicked."""
        try:
            code = self._end(signal.SIGTERM) if self._process else 0
        except subprocess.TimeoutExpired:
            self.kill()
            raise
        log = self.log()
        panic = log.find("panicked at")
        assert panic < 0, f"the server panicked:\n{log[max(panic - 200, 0) :][:4000]}"
        assert code == 0, f"the server exited with {code}:\n{log[-4000:]}"

    def restart(self) -> Self:
        """Stops the server, unless it is stopped or killed, and starts it on the same ports and store."""
        self.stop()
        return self.start()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
