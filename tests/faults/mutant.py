"""Builds a server that lacks the pointer comparison of a REST commit.

The changed crate and the binary get folders and names of their own in a second workspace, so cargo keeps their
output apart from the real one's. The other crates are links to the originals, and what was compiled of them is reused.
"""

import shutil
import tomllib
from pathlib import Path

from harness.system import CACHE, ROOT, exclusively, run

_BINARY = "skep-without-swap-check"
_CRATE, _CHANGED_CRATE = "metastore", "metastore-without-swap-check"
_FILE = "src/ops/commits.rs"
_CHECK, _NO_CHECK = "if stored.pointer() != Some(expected) {", "if false {"


def _replaced(file: Path, old: str, new: str) -> str:
    text = file.read_text()
    assert old in text, f"{file} no longer has {old!r}, so the mutant must be described anew"
    return text.replace(old, new)


def build_mutant() -> Path:
    workspace = CACHE / "mutant"
    with exclusively("mutant"):
        shutil.rmtree(workspace, ignore_errors=True)
        shutil.copytree(ROOT / _CRATE, workspace / _CHANGED_CRATE)
        shutil.copytree(ROOT / "src", workspace / "src")
        shutil.copy(ROOT / "Cargo.lock", workspace)
        members = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
        for name in {"conf", *(Path(member).parts[0] for member in members)} - {_CRATE}:
            (workspace / name).symlink_to(ROOT / name)
        manifest = workspace / "Cargo.toml"
        manifest.write_text(_replaced(ROOT / "Cargo.toml", 'name = "skep"', f'name = "{_BINARY}"'))
        manifest.write_text(_replaced(manifest, f'"{_CRATE}"', f'"{_CHANGED_CRATE}"'))
        (workspace / _CHANGED_CRATE / _FILE).write_text(_replaced(ROOT / _CRATE / _FILE, _CHECK, _NO_CHECK))
        command = ["cargo", "build", "--offline", "--workspace", "--bin", _BINARY]
        run([*command, "--target-dir", ROOT / "target"], cwd=workspace, timeout=3600)
    return ROOT / "target" / "debug" / _BINARY
