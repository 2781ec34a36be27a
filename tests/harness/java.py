"""JDKs, jars from Maven Central, and compiling the Java in tests/java."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.system import CACHE, ROOT, exclusively, install, program, run

SOURCES = ROOT / "tests" / "java"
_LONG_TERM_RELEASES = (17, 21, 25)


def classpath_of(entries: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, entries))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _dependency(coordinate: str, without: Sequence[str]) -> str:
    tags = zip(("groupId", "artifactId", "version", "classifier"), coordinate.lstrip("!").split(":"), strict=False)
    exclusions = "".join(
        "<exclusion><groupId>{}</groupId><artifactId>{}</artifactId></exclusion>".format(*excluded.split(":"))
        for excluded in (["*:*"] if coordinate.startswith("!") else without)
    )
    fields = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"<dependency>{fields}<exclusions>{exclusions}</exclusions></dependency>"


def maven(*arguments: str, cwd: Path) -> None:
    """Runs Maven. Two at once can spoil a download, so runs take turns."""
    java()
    with exclusively("maven"):
        run([program("mvn", "maven"), "--batch-mode", "--quiet", *arguments], cwd=cwd)


def jars(*coordinates: str, without: Sequence[str] = ()) -> list[Path]:
    """Resolves `group:artifact:version[:classifier]` coordinates to a class path, in Maven's order.

    A leading `!` leaves out an artifact's dependencies; `without` leaves out each `group:artifact` everywhere.
    """
    folder = CACHE / "jars" / _digest(coordinates, tuple(without))
    listing = folder / "classpath"

    def listed() -> list[Path]:
        return [Path(jar) for jar in listing.read_text().split(os.pathsep)]

    if not listing.exists() or not all(jar.exists() for jar in listed()):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as work:
            Path(work, "pom.xml").write_text(
                "<project><modelVersion>4.0.0</modelVersion>"
                "<groupId>skep</groupId><artifactId>jars</artifactId><version>0</version>"
                f"<dependencies>{''.join(_dependency(each, without) for each in coordinates)}</dependencies></project>"
            )
            maven("dependency:build-classpath", "-Dmdep.outputFile=classpath", cwd=Path(work))
            Path(work, "classpath").replace(listing)
    return listed()


def _installed_jdks() -> list[tuple[int, Path]]:
    homes = [*Path("/usr/lib/jvm").glob("*"), *CACHE.glob("jdk-*/lib/jvm")]
    if home := os.environ.get("JAVA_HOME"):
        homes.append(Path(home))
    if javac := shutil.which("javac"):
        homes.append(Path(javac).resolve().parents[1])
    found = []
    for each in homes:
        if (each / "bin" / "javac").exists() and (each / "release").exists():
            version = re.search(r'^JAVA_VERSION="(\d+)', (each / "release").read_text(), re.MULTILINE)
            if version:
                found.append((int(version[1]), each.resolve()))
    return sorted(found)


def _install_jdk(at_least: int) -> None:
    releases = [release for release in _LONG_TERM_RELEASES if release >= at_least]
    failure: Exception | None = None
    for release in releases:
        try:
            return install(f"openjdk-{release}-jdk-headless")
        except RuntimeError as error:
            failure = error
    # A Debian release carries only one or two JDKs.
    if not releases or not shutil.which("micromamba"):
        raise RuntimeError(f"The tests need JDK {at_least} or later: install one and set JAVA_HOME") from failure
    prefix = CACHE / f"jdk-{releases[0]}"
    run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"openjdk={releases[0]}"])


def java(at_least: int = 17) -> Path:
    """The `java` program of the oldest JDK that is new enough, since Hadoop and Spark break on the newest."""
    if not any(version >= at_least for version, _ in _installed_jdks()):
        _install_jdk(at_least)
    return next(home for version, home in _installed_jdks() if version >= at_least) / "bin" / "java"


def compile_java(sources: list[Path], classpath: list[Path], at_least: int = 17) -> Path:
    """Compiles, with warnings as errors, and returns the folder of classes. Unchanged input is compiled once."""
    classes = CACHE / "classes" / _digest([source.read_text() for source in sources], classpath, at_least)
    with exclusively("javac"):
        if not classes.exists():
            partial = classes.with_suffix(".partial")
            partial.mkdir(parents=True, exist_ok=True)
            # `path` and `classfile` warn about the manifests and annotations of other projects' jars.
            options = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-encoding", "UTF-8"]
            javac = java(at_least).with_name("javac")
            run([javac, *options, "-cp", classpath_of([partial, *classpath]), "-d", partial, *sources])
            partial.rename(classes)
    return classes
