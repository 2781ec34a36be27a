"""Bad input on the REST port costs only its own request."""

import http.client
import json
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest

from harness.rest_api import SCHEMA, Api, ok, refused, set_properties
from harness.system import LOOPBACK

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)

MIB = 1 << 20


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


@pytest.fixture
def bystander(api):
    """Another client, which commits and loads on one connection for as long as the test runs."""
    other, ended = Api(api.server, api.namespace), Event()
    other.create("bystander")

    def work():
        for number in range(10_000):
            last_round = ended.wait(0.02)
            assert ok(other.commit("bystander", set_properties({"k": str(number)}))) == other.load("bystander")
            if last_round:
                return

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        yield
        ended.set()
        working.result()


def connect(server):
    return socket.create_connection((LOOPBACK, server.rest_port), timeout=20)


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


def post_head(length):
    return f"POST /v1/namespaces HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n\r\n".encode()


BAD_JSON = {
    "empty": b"",
    "not JSON": b"<xml/>",
    "cut short": b'{"name": "t", "schema": {',
    "not UTF-8": b'{"name": "\xff", "\xff": 1}',
    "not an object": b"[[], []]",
    "null": b"null",
    "wrong types": b'{"name": 1, "namespace": 1, "updates": 1, "source": 1, "table-changes": 1, "report-type": 1}',
    "trailing bytes": b"{}{}",
    "deep arrays": b'{"ignored":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "deep objects": b'{"a":' * 100_000 + b"1" + b"}" * 100_000,
}


@pytest.mark.parametrize("body", BAD_JSON.values(), ids=BAD_JSON)
def test_bad_json_is_refused_on_every_route(api, bystander, body):
    before = api.create("t")
    api.create_view("v")
    paths = ["namespaces", "tables/rename", "views/rename", "transactions/commit"]
    paths += [f"{api.base}/{tail}" for tail in ("properties", "tables", "views", "register", "register-view")]
    for path in [*paths, api.table("t"), api.view("v"), f"{api.table('t')}/metrics"]:
        assert refused(api.send("POST", path, body), 400).startswith("Invalid request body"), path
    assert api.load("t") == before


def nested_schema(depth):
    kind = "int"
    for id in range(depth, 0, -1):
        kind = {"type": "struct", "fields": [{"id": id, "name": "f", "required": False, "type": kind}]}
    return kind


def test_a_schema_is_served_or_refused_at_any_depth(api, bystander):
    statuses = {}
    for depth in (30, 45, 60, 65, 66, 67, 85, 200):
        response = api.send("POST", f"{api.base}/tables", {"name": f"t{depth}", "schema": nested_schema(depth)})
        statuses[depth] = response.status_code
        if response.ok:
            # What was accepted must also be readable from its file.
            ok(api.register(f"copy{depth}", response.json()["metadata-location"]))
    assert (statuses[60], statuses[67]) == (200, 400)
    assert set(statuses.values()) == {200, 400}


def test_an_oversized_body_is_refused(api, bystander):
    assert "rest.max_body_size" in refused(api.send("POST", "namespaces", b" " * (64 * MIB + 1)), 413)
    with connect(api.server) as announcer:
        announcer.sendall(post_head(1 << 60))
        assert reply_on(announcer)[0] == 413


def test_the_size_limit_is_exact_for_chunked_bodies_too(new_skep):
    api = Api(new_skep({"rest.max_body_size": "1MiB"}))
    body = json.dumps({"name": "t", "schema": SCHEMA}).encode()
    refused(api.send("POST", f"{api.base}/tables", iter([body.ljust(MIB), b" "])), 413)
    ok(api.send("POST", f"{api.base}/tables", iter([body.ljust(MIB)])))


def test_a_refusal_that_leaves_the_body_unread_says_that_the_connection_ends(new_skep):
    api = Api(new_skep({"rest.max_body_size": "1MiB"}))
    for path, size, closes in (("namespaces", 2 * MIB, True), ("nowhere", MIB, True), ("namespaces", MIB, False)):
        response = api.send("POST", path, b" " * size)
        assert not response.ok and (response.headers.get("Connection") == "close") == closes


def test_large_uploads_share_a_budget_that_small_ones_do_not_need(new_skep):
    api = Api(new_skep({"rest.max_body_size": "1MiB"}))

    def large_request():
        return api.send("POST", f"{api.base}/properties", b"{}".ljust(MIB))

    with ExitStack() as uploads:
        for _ in range(8):
            uploads.enter_context(connect(api.server)).sendall(post_head(MIB) + b" " * (MIB - 1))
            if not (response := large_request()).ok:
                break
        refused(response, 503)
        api.create("t")
    assert any(large_request().ok or time.sleep(0.05) for _ in range(100))


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x80\x01\x00\x01\x00\x00\x00\x09get_table\r\n\r\n", 400),
        (b"GET /v1/config HTTP/1.1\r\nLarge: " + b"x" * MIB + b"\r\n\r\n", 431),
        (post_head(-1), 400),
        (b"POST /v1/namespaces HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
    ],
    ids=["Thrift", "large header", "negative length", "bad chunk"],
)
def test_broken_http_is_refused(api, bystander, request_bytes, status):
    with connect(api.server) as connection:
        connection.sendall(request_bytes)
        assert reply_on(connection)[0] == status


def test_slow_clients_lose_only_their_own_connections(new_skep):
    server = new_skep({"rest.request_timeout": "2s"})
    with connect(server) as silent, connect(server) as in_head, connect(server) as in_body:
        in_head.sendall(b"GET /v1/con")
        in_body.sendall(post_head(100) + b"{")
        Api(server).create("t")
        assert reply_on(in_body)[0] == 408
        assert (silent.recv(1), in_head.recv(1), in_body.recv(1)) == (b"", b"", b"")


def test_a_client_that_never_reads_does_not_hold_up_a_stop(new_skep):
    server = new_skep({"rest.request_timeout": "2s"})
    api = Api(server)
    api.create("t", properties={"large": "x" * MIB})
    with connect(server) as deaf:
        deaf.sendall(f"GET /v1/{api.table('t')} HTTP/1.1\r\n\r\n".encode() * 100)
        assert deaf.recv(12) == b"HTTP/1.1 200"
        api.load("t")
        server.stop()


def test_connections_over_the_limit_are_told_to_retry(new_skep):
    server = new_skep({"rest.max_connections": 2})
    early = Api(server)
    early.create("t")
    with connect(server):
        late = Api(server).send("GET", "config")
        assert "rest.max_connections" in refused(late, 503, "ServiceUnavailableException")
        assert late.headers["Retry-After"] == "1"
        early.load("t")
    assert any(Api(server).send("GET", "config").ok or time.sleep(0.05) for _ in range(100))


def test_the_port_survives_a_lack_of_file_descriptors(new_skep):
    server = new_skep()
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (100, 100))
    with ExitStack() as connections:
        for _ in range(120):
            connections.enter_context(connect(server))
        assert any("Cannot accept a REST connection" in server.log() or time.sleep(0.05) for _ in range(200))
    assert any(Api(server).send("GET", "/health/ready").ok or time.sleep(0.05) for _ in range(100))
