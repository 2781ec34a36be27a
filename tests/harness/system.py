"""Folders, packages, ports and child processes.

`python -m harness.system` installs what building and linting the Rust needs.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "target" / "tests"
LOOPBACK = "127.0.0.1"

T = TypeVar("T")


def run(command: Sequence[str | Path], *, timeout: float = 900, cwd: Path | None = None) -> str:
    """Runs a command and returns its standard output. A failure raises, with the end of all that it printed."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout, cwd=cwd)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}")
    return done.stdout


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Keeps other test runs out of one part of the cache."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def install(*packages: str) -> None:
    """Installs Debian packages, through sudo unless this is root."""
    if not shutil.which("apt-get"):
        raise RuntimeError(f"The tests need {', '.join(packages)}, and there is no apt-get to install that")
    apt = [*([] if os.geteuid() == 0 else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy"]
    with exclusively("apt"):
        run([*apt, "update"])
        run([*apt, "install", "--no-install-recommends", *packages])


def program(name: str, package: str | None = None) -> Path:
    """Finds a program on PATH, installing its package (by default, of the same name) if it is missing."""
    if not shutil.which(name):
        install(package or name)
    found = shutil.which(name)
    if not found:
        raise RuntimeError(f"{name} is not on PATH after installing {package or name}")
    return Path(found)


def conda(package: str, version: str) -> Path:
    """The `bin` folder of a conda-forge package, which is installed into the cache if it is missing."""
    prefix = CACHE / f"{package}-{version}"
    done = prefix / ".installed"
    if not done.exists():
        if not shutil.which("micromamba"):
            raise RuntimeError(f"The tests need {package} {version} from conda-forge: install micromamba")
        with exclusively("conda"):
            if not done.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"{package}={version}"])
                done.touch()
    return prefix / "bin"


def prepare_rust() -> None:
    if not shutil.which("cargo"):
        raise SystemExit("cargo is not on PATH. Debian's Rust is too old for Skep: install Rust with rustup.")
    program("cc", "build-essential")
    pkg_config = program("pkg-config")
    libraries = {"openssl": "libssl-dev", "libmariadb": "libmariadb-dev"}
    if missing := [deb for name, deb in libraries.items() if subprocess.call([pkg_config, "--exists", name]) != 0]:
        install(*missing)
    for tool, component in (("fmt", "rustfmt"), ("clippy", "clippy")):
        if subprocess.run(["cargo", tool, "--version"], capture_output=True).returncode != 0 and shutil.which("rustup"):
            run(["rustup", "component", "add", component])


def free_port() -> int:
    """A loopback port for a server that cannot pick its own."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_until_ready(
    process: subprocess.Popen[bytes], log: Path, ready: Callable[[], T | None], timeout: float = 120
) -> T:
    """Polls until `ready` returns something true. If the process ends or time runs out, raises with its log."""
    deadline = time.monotonic() + timeout
    while not (result := ready()):
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"No start (exit code {process.poll()}). {log} ends:\n{read_log(log)[-6000:]}")
        time.sleep(0.02)
    return result


def read_log(log: Path) -> str:
    return log.read_text(errors="replace")


def children(pid: int) -> list[int]:
    """The live children of a process."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue  # it ended meanwhile
        if parent == pid:
            found.append(int(stat.parent.name))
    return found


def strace(log: Path, calls: str, *options: str) -> list[str | Path]:
    """A prefix for a command, which logs these system calls and may delay them."""
    return [program("strace"), "--follow-forks", "--seccomp-bpf", f"--output={log}", f"--trace={calls}", *options]


if __name__ == "__main__":
    prepare_rust()
