"""HDFS, as Hadoop's mini cluster. A bucket is a directory at the top, in which everyone may write."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from harness.file_server import FileServer
from harness.hadoop import Hadoop, cluster_jars
from harness.system import LOOPBACK, free_port

NAME_SERVICE = "apiary"
USER = "beekeeper"
_OBSERVER_READS = "org.apache.hadoop.hdfs.server.namenode.ha.ObserverReadProxyProvider"


def _name_service(ports: list[int]) -> dict[str, str]:
    nodes = {f"nn{index}": f"{LOOPBACK}:{port}" for index, port in enumerate(ports)}
    return {
        "dfs.nameservices": NAME_SERVICE,
        f"dfs.ha.namenodes.{NAME_SERVICE}": ",".join(nodes),
        **{f"dfs.namenode.rpc-address.{NAME_SERVICE}.{node}": address for node, address in nodes.items()},
    }


def observer_reads(ports: list[int]) -> dict[str, str]:
    """Settings for a client that reads from an Observer among these NameNodes."""
    return {**_name_service(ports), f"dfs.client.failover.proxy.provider.{NAME_SERVICE}": _OBSERVER_READS}


class Hdfs(FileServer):
    """One NameNode and one DataNode. `hadoop` is a client that acts as the superuser."""

    def __init__(self, hadoop_settings: Mapping[str, object] | None = None) -> None:
        super().__init__()
        self.ports = [self.port]
        self._settings = {"dfs.replication": 1, "fs.permissions.umask-mode": "000", **(hadoop_settings or {})}

    def _launch(self) -> None:
        settings = {"hdfs.minidfs.basedir": self._folder / "dfs", **self._settings}
        self.hadoop = Hadoop(self._folder, cluster_jars(), settings, main="MiniCluster")
        try:
            self.hadoop.ask("start", NAME_SERVICE, *self.ports)
        except BaseException:
            self._end()
            raise

    def _end(self) -> None:
        self.hadoop.stop()

    def root(self, bucket: str) -> str:
        return f"hdfs://{NAME_SERVICE}/{bucket}"

    def direct(self, path: str) -> str:
        """The URI of a path on the NameNode at `port`."""
        return f"hdfs://{LOOPBACK}:{self.port}/{path}"

    def settings(self, port: int | None = None, properties: Mapping[str, str] | None = None) -> dict[str, object]:
        """With `port`, only the NameNode is reached through the proxy. `properties` are further keys of Hadoop's."""
        properties = {**_name_service([port] if port else self.ports), **(properties or {})}
        table = ", ".join(f'"{key}" = "{value}"' for key, value in properties.items())
        return {"storage.hdfs.properties": f"{{{table}}}", "storage.hdfs.user": USER}

    def _make_bucket(self, bucket: str) -> None:
        self.put(bucket, "")

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        return [key for key in self.hadoop.tree(self.direct(bucket)) if key.startswith(prefix)]

    def put(self, bucket: str, key: str, content: bytes = b"") -> None:
        # A parent that is made on the way would take the rights of the one above, and so shut Skep's user out.
        for parent in reversed(PurePosixPath(bucket, key).parents[:-1]):
            self.hadoop.put(self.direct(f"{parent}/"))
        self.hadoop.put(self.direct(f"{bucket}/{key}"), content)

    def read(self, bucket: str, key: str) -> bytes:
        return self.hadoop.read(self.direct(f"{bucket}/{key}"))


class HaHdfs(Hdfs):
    """Three NameNodes: at first an Observer, a standby and the active one, in that order. `port` is the active one's.

    Only a NameNode that becomes active reads the others' edits, so the Observer sees none.
    """

    def __init__(self, hadoop_settings: Mapping[str, object] | None = None) -> None:
        lagging = {"dfs.ha.tail-edits.period": "1d", "dfs.ha.log-roll.period": -1}
        super().__init__({"dfs.namenode.state.context.enabled": "true", **lagging, **(hadoop_settings or {})})
        self.ports = [free_port(), free_port(), self.port]

    def _launch(self) -> None:
        super()._launch()
        self.change(2, "active")
        self.change(0, "observer")

    def change(self, name_node: int, state: str) -> None:
        """`state` is `active`, `standby`, `observer` or `shut-down`."""
        self.hadoop.ask(state, name_node)
        if state == "active":
            self.port = self.ports[name_node]

    def fail_over(self, name_node: int) -> None:
        self.change(self.ports.index(self.port), "standby")
        self.change(name_node, "active")

    def write_site(self, folder: Path) -> Path:
        """Writes the XML files of a site whose clients read from the Observer."""
        files = {"core": {"fs.defaultFS": f"hdfs://{NAME_SERVICE}"}, "hdfs": observer_reads(self.ports)}
        folder.mkdir(parents=True, exist_ok=True)
        for name, values in files.items():
            entries = (f"<property><name>{key}</name><value>{values[key]}</value></property>" for key in values)
            (folder / f"{name}-site.xml").write_text(f"<configuration>{''.join(entries)}</configuration>")
        return folder
