"""What the private database servers share: a folder, a loopback port, and ways to fail and come back."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar, Self

from harness.system import children, free_port, read_log, wait_until_ready


def unprivileged_folder(prefix: str) -> Path:
    """A new temporary folder that a process from `spawn` may write."""
    folder = Path(tempfile.mkdtemp(prefix=prefix))
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
    return folder


def spawn(command: Sequence[str | Path], log: Path, *, as_root: bool = False) -> subprocess.Popen[bytes]:
    """PostgreSQL and its pooler refuse to run as root, so root runs them as nobody."""
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 and not as_root else None
    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
        )


def _has_ended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


class DatabaseServer(ABC):
    """Runs from `start` to `stop`, or for a `with` block. Its data is deleted at the end."""

    _READY: ClassVar[str]
    _CLEAN_STOP: ClassVar[signal.Signals]
    _QUICK_STOP: ClassVar[signal.Signals]
    _RUNS_AS_ROOT: ClassVar[bool] = False

    def __init__(self) -> None:
        self.port = free_port()
        self.settings: dict[str, object] = {}
        self._numbers = itertools.count(1)

    @abstractmethod
    def url(self, database: str = ..., port: int | None = None) -> str:
        """With `port`, the URL leads through a proxy."""

    @abstractmethod
    def execute(self, statement: str) -> None:
        """Runs a statement as the superuser."""

    @abstractmethod
    def _initialize_command(self, data: Path) -> list[str | Path]: ...

    @abstractmethod
    def _serve_command(self, data: Path) -> list[str | Path]: ...

    @property
    def pid(self) -> int:
        return self._process.pid

    def log(self) -> str:
        return read_log(self._log)

    def create_database(self, name: str | None = None) -> str:
        """Makes an empty database and returns its URL."""
        name = name or f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self) -> Self:
        self._folder = unprivileged_folder(f"skep-{type(self).__name__.lower()}-")
        self._log = self._folder / "log"
        if spawn(self._initialize_command(self._folder / "data"), self._log, as_root=self._RUNS_AS_ROOT).wait() != 0:
            raise RuntimeError(f"The data folder could not be made:\n{self.log()}")
        self.resume()
        return self

    def resume(self) -> None:
        """Starts the server after `crash` or `shut_down`, with the same data and port, and waits until it is ready."""
        earlier = len(self.log())
        self._process = spawn(self._serve_command(self._folder / "data"), self._log, as_root=self._RUNS_AS_ROOT)
        wait_until_ready(self._process, self._log, lambda: self._READY in self.log()[earlier:])

    def _signal_all(self, how: signal.Signals) -> list[int]:
        # Stopped first, so that it starts no process that would be missed.
        self._process.send_signal(signal.SIGSTOP)
        family = [*children(self.pid), self.pid]
        for pid in family:
            with suppress(ProcessLookupError):
                os.kill(pid, how)
        return family

    def crash(self) -> None:
        """Ends all of the server's processes as `kill -9` does."""
        family = self._signal_all(signal.SIGKILL)
        self._process.wait(timeout=60)
        deadline = time.monotonic() + 60
        while not all(map(_has_ended, family)) and time.monotonic() < deadline:
            time.sleep(0.01)

    def shut_down(self) -> None:
        """Ends the server in good order, without waiting for its clients to leave."""
        self._process.send_signal(self._CLEAN_STOP)
        self._process.wait(timeout=120)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """For a `with` block the kernel accepts connections and data, and the server answers nothing."""
        self._signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal_all(signal.SIGCONT)

    def stop(self) -> None:
        self._process.send_signal(self._QUICK_STOP)  # no checkpoint: the data is about to go
        self._process.wait(timeout=60)
        shutil.rmtree(self._folder)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
