"""The command: where settings come from, how it refuses to start, and how it stops."""

import os
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

import pytest

from harness.commits import RestTable
from harness.hive import component, eventually, lock, table
from harness.proxy import Proxy
from harness.rest_api import Api, ok
from harness.server import default_binary
from harness.store import sql
from harness.system import LOOPBACK, ROOT, accepts, read_log, wait_until_ready
from harness.thrift import Client, ThriftError, encode_call

ANY_PORTS = {"SKEP_THRIFT_LISTEN": f"{LOOPBACK}:0", "SKEP_REST_LISTEN": f"{LOOPBACK}:0"}
PASSWORD = "hunter2"


def launch(folder, flags, variables, command="serve"):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SKEP_")}
    environment = {**inherited, **ANY_PORTS, **variables}
    with (folder / "log").open("wb") as log:
        line = [default_binary(), command, *flags]
        return subprocess.Popen(line, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=log)


@contextmanager
def serving(folder, *flags, **variables):
    """Runs `skep serve` in a folder, and yields a client."""
    process, log = launch(folder, flags, variables), folder / "log"
    try:
        ready = wait_until_ready(process, log, lambda: re.search(r"Thrift listening on \S+:(\d+)\s", read_log(log)))
        with Client(int(ready[1])) as client:
            yield client
    finally:
        process.kill()
        process.wait()


def failure(folder, *flags, command="serve", **variables):
    """The exit code and the standard error of a start that fails."""
    process = launch(folder, flags, variables, command)
    try:
        return process.wait(timeout=60), read_log(folder / "log")
    finally:
        process.kill()


def test_with_no_configuration_everything_is_in_skep_data(tmp_path):
    with serving(tmp_path) as client:
        assert client.get_database("default").locationUri == f"file:{tmp_path}/skep-data/warehouse"
        assert client.get_config_value("metastore.txn.timeout", "") == "300s"
    assert (tmp_path / "skep-data/skep.db").exists()


@pytest.mark.parametrize("winner", ["flag", "variable", "file"])
def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, winner):
    (tmp_path / "skep.toml").write_text('warehouse = "file"\n[locks]\ntimeout = "2m"\n')
    flags = ["--warehouse", "flag"] if winner == "flag" else []
    variables = {} if winner == "file" else {"SKEP_WAREHOUSE": "variable"}
    with serving(tmp_path, "--config", "skep.toml", *flags, **variables, SKEP_UNKNOWN="ignored") as client:
        assert client.get_database("default").locationUri == f"file:{tmp_path}/{winner}"
        assert client.get_config_value("metastore.txn.timeout", "") == "120s"


def test_the_example_configuration_loads(tmp_path):
    with serving(tmp_path, "--config", ROOT / "conf/skep.toml") as client:
        assert client.get_all_databases() == ["default"]


def test_a_sqlite_url_names_the_file(tmp_path):
    with serving(tmp_path, "--database", f"sqlite://{tmp_path}/new/catalog.db") as client:
        assert client.get_all_databases() == ["default"]
    assert [file.name for file in tmp_path.rglob("*.db")] == ["catalog.db"]


@pytest.mark.parametrize(
    ("flags", "variables", "file", "words"),
    [
        (["--thrift-listen", "9083"], {}, "", ["thrift.listen", '"9083"', "such as 127.0.0.1:9083"]),
        (["--database", "oracle://x"], {}, "", ["database", "oracle://", "sqlite://"]),
        (["--warehouse", "ftp://x/y"], {}, "", ["warehouse", "ftp://x/y", "storage.mounts"]),
        ([], {"SKEP_LOCKS_TIMEOUT": "soon"}, "", ["locks.timeout", "SKEP_LOCKS_TIMEOUT", "soon", "such as 300s"]),
        ([], {}, "[store]\nconnections = -3", ["store.connections", "-3", "from 1"]),
        ([], {}, "[locks]\ntimout = '1s'", ["locks.timout", "locks.timeout"]),
        ([], {}, "\n[locks", ["TOML", "line 2"]),
        ([], {}, None, ["skep.toml", "--config"]),
    ],
)
def test_bad_configuration_exits_2_with_key_value_and_remedy(tmp_path, flags, variables, file, words):
    if file is not None:
        (tmp_path / "skep.toml").write_text(file)
    code, log = failure(tmp_path, "--config", "skep.toml", *flags, **variables)
    assert (code, [word for word in words if word not in log]) == (2, []), log
    assert not (tmp_path / "skep-data").exists()


@pytest.mark.parametrize("flags", [[], ["--metastore", "host:9083"], ["--metastore", "thrift://a:1,"]])
def test_the_gateway_needs_a_metastore(tmp_path, flags):
    code, log = failure(tmp_path, *flags, command="gateway")
    assert code == 2 and "--metastore" in log and "thrift://host:9083" in log


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server((LOOPBACK, 0)) as taken:
        address = f"{LOOPBACK}:{taken.getsockname()[1]}"
        code, log = failure(tmp_path, "--rest-listen", address)
    assert code == 1 and address in log and "rest.listen" in log


def test_systemd_is_told_when_the_server_is_ready(tmp_path):
    # A socket's path must be short, and tmp_path may not be.
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(30)
        with serving(tmp_path, NOTIFY_SOCKET=systemd.getsockname()):
            assert "READY=1" in systemd.recv(1024).decode().split()


def test_sigterm_answers_what_is_in_flight_and_exits_0(new_skep):
    server = new_skep()
    iceberg = RestTable(server, "default", "t")
    iceberg.create()
    with Client(server.thrift_port) as client, Client(server.thrift_port), ThreadPoolExecutor(2) as pool:
        held = lock(client, component("default", "t"))
        commit = pool.submit(iceberg.append, 1)
        eventually(lambda: len(client.show_locks({}).locks) == 2)
        # Once the first call is answered, the server has the beginning of the second.
        unlocking = encode_call("unlock", {"lockid": held.lockid})
        client.socket.sendall(encode_call("get_all_databases") + unlocking[:-1])
        client.receive("get_all_databases")

        stopped = pool.submit(server.stop)
        eventually(lambda: not accepts(server.thrift_port))
        client.socket.sendall(unlocking[-1:])
        client.receive("unlock")
        ok(commit.result())
        stopped.result(timeout=15)
    assert RestTable(server.start(), "default", "t").history() == [1]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_readiness_fails_while_both_ports_still_serve(new_skep):
    server = new_skep({"shutdown.delay": "10m"})
    api = Api(server)
    assert "Connection" not in api.send("GET", "/health/ready").headers
    server.send(signal.SIGTERM)
    eventually(lambda: api.send("GET", "/health/ready").status_code == 503)
    for path in ("/health/live", "namespaces"):
        reply = api.send("GET", path)
        assert (reply.status_code, reply.headers["Connection"]) == (200, "close")
    with Client(server.thrift_port) as client:
        assert client.get_all_databases() == ["default"]
    server.stop()  # a second signal


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_sigint_skips_the_delay(new_skep):
    server = new_skep({"shutdown.delay": "10m"})
    server.send(signal.SIGINT)
    eventually(lambda: not server.running)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_connections_that_were_accepted_are_served_after_the_ports_close(new_skep):
    server = new_skep()
    request = b"GET /v1/namespaces HTTP/1.1\r\nHost: skep\r\n\r\n"
    with ExitStack() as stack:
        half_sent, silent = (stack.enter_context(socket.create_connection((LOOPBACK, server.rest_port))) for _ in "ab")
        thrift = stack.enter_context(Client(server.thrift_port))
        half_sent.sendall(request[:10])
        server.send(signal.SIGTERM)
        eventually(lambda: not accepts(server.thrift_port) and not accepts(server.rest_port))
        silent.sendall(request)
        assert thrift.get_all_databases() == ["default"]
        time.sleep(1.2)  # beyond the patience with a silent connection
        half_sent.sendall(request[10:])
        assert [each.recv(15) for each in (silent, half_sent)] == [b"HTTP/1.1 200 OK"] * 2


def test_sighup_stops_nothing(new_skep):
    server = new_skep()
    for name in ("a", "b"):
        os.kill(server.pid, signal.SIGHUP)
        RestTable(server, "default", name).create()
    with Client(server.thrift_port) as client:
        assert client.get_all_tables("default") == ["a", "b"]


def test_a_store_is_refused_only_if_it_needs_a_newer_version(new_skep, tmp_path):
    server = new_skep()
    sql(server, "UPDATE store_format SET version = 999")
    server.restart().stop()
    sql(server, "UPDATE store_format SET oldest_reader = 999")
    database = ["--database", server.database] if server.database else []
    code, log = failure(tmp_path, "--data-dir", server.data_dir, *database)
    assert code == 1 and "needs a newer version" in log and "999" in log
    assert sql(server, "SELECT version, oldest_reader FROM store_format") == [(999, 999)]


@pytest.mark.parametrize(
    "form", ["postgres://postgres:{secret}@{place}", "postgres://postgres@{place}?password={secret}"]
)
def test_the_database_password_is_never_shown(postgres, tmp_path, form):
    with Proxy(postgres.port) as link:
        place = f"{LOOPBACK}:{link.port}/{postgres.create_database().rpartition('/')[2]}"
        url = form.format(secret=PASSWORD, place=place)
        with serving(tmp_path, "--database", url, SKEP_LOG_LEVEL="trace") as client:
            client.create_table(table("default", "t"))
            link.down = True
            with pytest.raises(ThriftError) as caught:
                client.drop_table("default", "t", False)
        shown = [caught.value.message, read_log(tmp_path / "log")]
        for unusable in (url, url.replace(PASSWORD, f"{PASSWORD}%zz"), url.replace("postgres://", "oracle://")):
            code, log = failure(tmp_path, "--database", unusable)
            assert code != 0 and log
            shown.append(log)
    assert [text for text in shown if PASSWORD in text] == []
