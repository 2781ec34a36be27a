"""What only HDFS has: name services, failover, Observers, users, and writes of several steps."""

import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import rest_api
from harness.commits import RestTable
from harness.hadoop import Hadoop, cluster_jars
from harness.hdfs import NAME_SERVICE, USER, HaHdfs, Hdfs, observer_reads
from harness.hive import eventually, external, refused, table
from harness.kerberos import REALM, kerberos_realm
from harness.lake import Lake, lake_in
from harness.proxy import Proxy
from harness.rest_api import Api
from harness.server import Skep
from harness.system import LOOPBACK
from harness.thrift import Client

pytestmark = pytest.mark.storage

IMPATIENT = {"storage.timeout": "1s", "storage.retries": 1}


@pytest.fixture(scope="module")
def hdfs():
    with Hdfs() as cluster:
        yield cluster


@contextmanager
def silent_server():
    """Takes connections, and never answers."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.setblocking(False)
        yield listener


def rename(client, name, new_name):
    client.alter_table("default", name, {**client.get_table("default", name), "tableName": new_name})


def test_the_warehouse_alone_configures_its_name_node_and_no_other(hdfs, tmp_path):
    bucket = hdfs.create_bucket()
    with (
        silent_server() as other,
        Skep(tmp_path, settings={"warehouse": hdfs.direct(bucket)}) as skep,
        Client(skep.thrift_port) as client,
    ):
        client.create_table(table("default", "t"))
        assert hdfs.keys(bucket) == ["t/"]

        elsewhere = f"hdfs://{LOOPBACK}:{other.getsockname()[1]}/t"
        assert "storage.hdfs" in rest_api.refused(Api(skep).register("u", f"{elsewhere}/v1.metadata.json"), 400)
        client.create_table(table("default", "u", elsewhere))
        with refused("Meta", "storage.hdfs"):
            client.drop_table("default", "u", True)
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.parametrize(
    ("umask", "directory", "file"), [(None, "rwxr-xr-x", "rw-r--r--"), ("007", "rwxrwx---", "rw-rw----")]
)
def test_files_belong_to_the_configured_user(hdfs, tmp_path, umask, directory, file):
    with lake_in(hdfs, tmp_path, hdfs.settings(properties=umask and {"fs.permissions.umask-mode": umask})) as lake:
        Api(lake.skep).create("t")
        metadata = hdfs.direct(f"{lake.bucket}/warehouse/t/metadata")
        [name] = hdfs.hadoop.tree(metadata)
        assert hdfs.hadoop.ask("status", f"{metadata}/{name}") == ["file", USER, file]
        for made in (metadata, hdfs.direct(f"{lake.bucket}/warehouse")):
            assert hdfs.hadoop.ask("status", made) == ["directory", USER, directory]


def test_a_table_from_before_the_cluster_was_configured_is_spared(hdfs, tmp_path):
    bucket = hdfs.create_bucket()
    for name in ("own", "guest/kept"):
        hdfs.put(bucket, f"t/{name}")
    with Skep(tmp_path) as skep:
        with Client(skep.thrift_port) as client:
            client.create_table(table("default", "t", hdfs.direct(f"{bucket}/t")))
            client.create_table(external("default", "guest", hdfs.direct(f"{bucket}/t/guest")))
        skep.settings = hdfs.settings()
        with Client(skep.restart().thrift_port) as client:
            client.drop_table("default", "t", True)
    assert hdfs.files(bucket) == ["t/guest/kept"]


def test_what_hdfs_refuses_changes_nothing(hdfs, tmp_path):
    with lake_in(hdfs, tmp_path) as lake, Client(lake.skep.thrift_port) as client:
        lake.put(f"{lake.root}/file")
        lake.put(f"{lake.root}/private/")
        hdfs.hadoop.ask("chmod", hdfs.direct(f"{lake.bucket}/private"), "755")
        before = hdfs.keys(lake.bucket)
        for location, reason in [
            (f"{lake.root}/private/t", f"Permission denied: user={USER}"),
            (f"{lake.root}/file/t", "a file has that name"),
            (f"{lake.root}/a:b", "colon"),
            (f"{lake.root}/new/{'x' * 256}", "limit"),
            (f"hdfs://{NAME_SERVICE}/.reserved/raw/{lake.bucket}", "/.reserved"),
        ]:
            with refused("Meta", reason):
                client.create_table(table("default", "t", location))
        assert client.get_all_tables("default") == [] and hdfs.keys(lake.bucket) == before


@pytest.mark.parametrize("call", [b"create", b"addBlock", b"fsync", b"complete", b"rename2"], ids=bytes.decode)
def test_a_commit_outlives_a_lost_answer_and_leaves_no_draft(hdfs, tmp_path, call):
    with Proxy(hdfs.port) as proxy, lake_in(hdfs, tmp_path, hdfs.settings(proxy.port)) as lake:
        iceberg = RestTable(lake.skep, "default", "t")
        first = iceberg.create()["metadata-location"]
        metadata = f"{lake.root}/warehouse/t/metadata"
        seen = []

        def look():
            names = [name for name in lake.files(metadata) if not name.startswith(".")]
            seen.extend(lake.read_json(f"{metadata}/{name}")["format-version"] for name in names)

        trap = proxy.cut_at(call, delivered=True, meanwhile=look)
        second = rest_api.ok(iceberg.append(1))["metadata-location"]
        assert proxy.has_sprung(trap, 30) and set(seen) == {2}
        assert [f"{metadata}/{name}" for name in lake.files(metadata)] == [first, second]
        assert lake.read_json(second)["current-snapshot-id"] == 1


def test_a_move_outlives_a_lost_answer(hdfs, tmp_path):
    with (
        Proxy(hdfs.port) as proxy,
        lake_in(hdfs, tmp_path, hdfs.settings(proxy.port)) as lake,
        Client(lake.skep.thrift_port) as client,
    ):
        client.create_table(table("default", "t"))
        lake.put(f"{lake.root}/warehouse/t/part-0")
        trap = proxy.cut_at(b"rename2", delivered=True)
        rename(client, "t", "u")
        assert proxy.has_sprung(trap, 30) and hdfs.keys(lake.bucket) == [
            "warehouse/",
            "warehouse/u/",
            "warehouse/u/part-0",
        ]


def test_an_outage_gives_errors_and_needs_no_restart(hdfs, tmp_path):
    with Proxy(hdfs.port) as proxy, lake_in(hdfs, tmp_path, {**hdfs.settings(proxy.port), **IMPATIENT}) as lake:
        iceberg = RestTable(lake.skep, "default", "t")
        iceberg.create()
        proxy.down = True
        rest_api.refused(iceberg.append(1), 503)
        assert f"no NameNode is active ({LOOPBACK}:{proxy.port}: " in lake.skep.log()
        proxy.down = False
        rest_api.ok(iceberg.append(2))
        assert iceberg.history() == [2]


def test_a_silent_name_node_cannot_hold_a_call(tmp_path):
    with silent_server() as silent:
        root = f"hdfs://{LOOPBACK}:{silent.getsockname()[1]}"
        settings = {"storage.hdfs.properties": f'{{"fs.defaultFS" = "{root}"}}', **IMPATIENT}
        with Skep(tmp_path, settings=settings) as skep, Client(skep.thrift_port) as client, refused("Meta", "in time"):
            client.create_table(table("default", "t", f"{root}/t"))


def assert_commits_reach_the_disk(lake, iceberg):
    committed = rest_api.ok(iceberg.append(len(iceberg.history()) + 1))
    assert lake.read_json(committed["metadata-location"]) == committed["metadata"]
    lake.skep.restart()  # so that it reads the file
    assert iceberg.load()["metadata"] == committed["metadata"]


def test_an_erasure_coded_warehouse(hdfs, tmp_path):
    with lake_in(hdfs, tmp_path) as lake:
        hdfs.hadoop.ask("erasure-code", f"/{lake.bucket}")
        iceberg = RestTable(lake.skep, "default", "t")
        iceberg.create()
        assert_commits_reach_the_disk(lake, iceberg)


def test_kerberos_with_encryption_outlasts_a_ticket(tmp_path, monkeypatch):
    ticket_seconds = 8
    site = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.rpc.protection": "privacy",
        "dfs.data.transfer.protection": "privacy",
        "dfs.block.access.token.enable": "true",
    }
    with kerberos_realm(tmp_path / "kdc") as realm:
        monkeypatch.setenv("KRB5_CONFIG", str(realm.configuration))
        servers = {"java.security.krb5.conf": realm.configuration, "ignore.secure.ports.for.testing": "true"}
        keytab = realm.keytab("hdfs/localhost")
        for node in ("namenode", "datanode"):
            servers |= {f"dfs.{node}.kerberos.principal": f"hdfs/localhost@{REALM}", f"dfs.{node}.keytab.file": keytab}
        login = {
            "storage.hdfs.user": "",
            "storage.hdfs.principal": f"skep/localhost@{REALM}",
            "storage.hdfs.keytab": realm.keytab("skep/localhost", f"{ticket_seconds}s"),
        }
        with Hdfs(site | servers) as hdfs, Proxy(hdfs.port) as proxy:
            with lake_in(hdfs, tmp_path / "skep", hdfs.settings(proxy.port, site) | login) as lake:
                iceberg = RestTable(lake.skep, "default", "t")
                iceberg.create()
                assert hdfs.hadoop.ask("status", hdfs.direct(f"{lake.bucket}/warehouse/t"))[1] == "skep"
                proxy.down = True
                time.sleep(ticket_seconds + 1)
                proxy.down = False
                assert_commits_reach_the_disk(lake, iceberg)

            with (
                pytest.raises(RuntimeError, match=r"Cannot start: .* no NameNode is active"),
                lake_in(hdfs, tmp_path / "anonymous", IMPATIENT),
            ):
                pass


def test_name_nodes_can_come_from_dns(hdfs, tmp_path):
    properties = {
        f"dfs.namenode.rpc-address.{NAME_SERVICE}.nn0": f"localhost:{hdfs.port}",
        f"dfs.client.failover.resolve-needed.{NAME_SERVICE}": "true",
    }
    with lake_in(hdfs, tmp_path, hdfs.settings(properties=properties)) as lake:
        Api(lake.skep).create("t")
        assert f'active NameNode address="{LOOPBACK}:{hdfs.port}"' in lake.skep.log()


def test_a_name_node_that_becomes_an_observer_is_no_longer_read(tmp_path):
    with HaHdfs() as ha, lake_in(ha, tmp_path) as lake, Client(lake.skep.thrift_port) as client:
        client.create_table(table("default", "t"))
        # A word from the next active NameNode would make this reader wait for the Observer to catch up.
        settings = {**observer_reads([ha.port, ha.port]), "dfs.client.failover.observer.probe.retry.period": 0}
        with Hadoop(tmp_path, cluster_jars(), settings) as reader:
            assert reader.kind(f"{lake.root}/warehouse/t") == "directory"
            ha.fail_over(1)
            ha.change(2, "observer")
            lake.put(file := f"{lake.root}/fresh/v1.metadata.json", b"no JSON")
            assert reader.kind(file) is None
        # Only a read goes to HDFS here, over the connection to the former active NameNode.
        rest_api.refused(Api(lake.skep).register("u", file), 400)
        rest_api.refused(Api(lake.skep).register("u", file.replace("v1", "v2")), 404)


@pytest.fixture(scope="module")
def ha():
    # The Observer then answers every client, however far behind it is.
    with HaHdfs({"dfs.namenode.state.context.enabled": "false"}) as cluster:
        yield cluster


@pytest.fixture
def site(ha, tmp_path, monkeypatch):
    """A lake whose server knows the cluster only through HADOOP_CONF_DIR, which tells it to read from the Observer."""
    monkeypatch.setenv("HADOOP_CONF_DIR", str(ha.write_site(tmp_path / "conf")))
    bucket = ha.create_bucket()
    with Skep(tmp_path, settings={"warehouse": f"{ha.root(bucket)}/warehouse"}) as skep:
        yield Lake(skep, ha, bucket, ha.root(bucket))


def test_a_lagging_observer_is_never_read(ha, site):
    api = Api(site.skep)
    content = site.read(api.create("t")["metadata-location"])
    rest_api.done(api.send("DELETE", api.table("t")))
    path = f"{site.bucket}/fresh/metadata/v1.metadata.json"
    site.put(file := f"hdfs://{NAME_SERVICE}/{path}", content)
    on_observer = f"hdfs://{LOOPBACK}:{ha.ports[0]}/{path}"

    site.skep.restart()  # so that a read is its first call
    assert rest_api.ok(api.register("u", file))["metadata-location"] == file
    with Client(site.skep.thrift_port) as client:
        client.create_table(table("default", "counted", on_observer.rpartition("/")[0]))
        assert client.get_table("default", "counted").parameters["totalSize"] == str(len(content))
    assert (ha.hadoop.kind(ha.direct(path)), ha.hadoop.kind(on_observer)) == ("file", None)


def test_spellings_of_one_cluster_name_the_same_place(ha, site):
    authorities = [NAME_SERVICE, f"{NAME_SERVICE}:8020", "", *(f"{LOOPBACK}:{port}" for port in ha.ports[1:])]
    with Client(site.skep.thrift_port) as client:
        for number, (outer, inner) in enumerate(itertools.permutations(authorities, 2)):
            client.create_table(table("default", "t", f"hdfs://{outer}/{site.bucket}/{number}"))
            client.create_table(external("default", "guest", f"hdfs://{inner}/{site.bucket}/{number}/guest"))
            for name in ("own", "guest/kept"):
                site.put(f"{site.root}/{number}/{name}")
            client.drop_table("default", "t", True)
            assert site.files(f"{site.root}/{number}") == ["guest/kept"], (outer, inner)
            client.drop_table("default", "guest", True)


@contextmanager
def steady_work(lake):
    """Commits and renames run during the block, and none may fail. Yields a function that waits for more of both."""
    iceberg = RestTable(lake.skep, "default", "iceberg")
    iceberg.create()
    done = {"commit": 0, "rename": 0}
    stop = threading.Event()
    with Client(lake.skep.thrift_port) as client, ThreadPoolExecutor() as pool:
        client.create_table(table("default", "t0"))
        lake.put(f"{lake.root}/warehouse/t0/part-0")
        steps = {
            "commit": lambda count: rest_api.ok(iceberg.append(count + 1)),
            "rename": lambda count: rename(client, f"t{count}", f"t{count + 1}"),
        }

        def repeat(kind):
            while done[kind] < 10_000 and not stop.wait(0.02):
                steps[kind](done[kind])
                done[kind] += 1

        def progress():
            before = dict(done)
            eventually(lambda: any(w.done() for w in workers) or all(done[k] > before[k] + 2 for k in done), 120)

        workers = [pool.submit(repeat, kind) for kind in done]
        try:
            progress()
            yield progress
        finally:
            stop.set()
        for worker in workers:
            worker.result()
    assert iceberg.history() == list(range(1, done["commit"] + 1))
    assert lake.read_json(iceberg.load()["metadata-location"])["current-snapshot-id"] == done["commit"]
    files = lake.files(f"{lake.root}/warehouse")
    assert [file for file in files if not file.endswith(".metadata.json")] == [f"t{done['rename']}/part-0"]


def test_no_call_fails_when_the_active_name_node_goes_silent(ha, tmp_path):
    def take_over():
        """The proxy holds the call, and its connection, until this returns."""
        ha.fail_over(1)
        progress()
        went_on.set()

    went_on = threading.Event()
    with Proxy(ha.port) as proxy:
        settings = {key: str(value).replace(f":{ha.port}", f":{proxy.port}") for key, value in ha.settings().items()}
        with lake_in(ha, tmp_path, settings) as lake, steady_work(lake) as progress:
            assert proxy.has_sprung(proxy.cut_at(b"addBlock", delivered=False, meanwhile=take_over), 60)
    ha.fail_over(2)
    assert went_on.is_set()


def test_no_call_fails_during_failovers(ha, site):
    with steady_work(site) as progress:
        for name_node in (1, 2):
            ha.fail_over(name_node)
            progress()
        ha.change(2, "shut-down")
        ha.change(1, "active")
        progress()
