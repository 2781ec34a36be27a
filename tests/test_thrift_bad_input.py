"""Bad input costs only its own request. Throughout each test, a bystander's connection stays usable."""

import re
import select
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from thrift.Thrift import TMessageType, TType

from harness.commits import RestTable
from harness.hive import eventually, table
from harness.system import program
from harness.thrift import PROTOCOL_ERROR, Client, ThriftError, encode_call, frame

MIB = 1 << 20
LARGEST = 2**31 - 1
TRANSPORTS = pytest.mark.parametrize("framed", [False, True], ids=["unframed", "framed"])
# These limits act before a request reaches the store, and each test of one starts a server.
ONE_DATABASE = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def i32(number):
    return number.to_bytes(4, signed=True)


def field(kind, number):
    return bytes([kind]) + number.to_bytes(2)


def header(method, kind=TMessageType.CALL):
    return bytes([0x80, 1, 0, kind]) + i32(len(method)) + method.encode() + i32(0)


A_STRING = header("get_database") + field(TType.STRING, 1)
A_LIST = header("get_table_objects_by_name") + field(TType.LIST, 2)
A_MAP = header("create_database") + field(TType.STRUCT, 1) + field(TType.MAP, 4)
STRINGS = bytes([TType.STRING])
BAD_MESSAGES = {
    "huge list": A_LIST + STRINGS + i32(LARGEST),
    "huge map": A_MAP + STRINGS * 2 + i32(LARGEST),
    "huge string": A_STRING + i32(LARGEST),
    "negative string": A_STRING + i32(-1) + b"\0",
    "negative list": A_LIST + STRINGS + i32(-1) + b"\0",
    "wrong element type": A_LIST + bytes([TType.I32]) + i32(1) + i32(LARGEST) + b"\0",
    "unknown field type": header("get_database") + field(99, 1) + b"\0",
    "invalid UTF-8": A_STRING + i32(2) + b"\xc3\x28\0",
    "an exception": header("get_all_databases", TMessageType.EXCEPTION) + b"\0",
    "a reply": header("get_all_databases", TMessageType.REPLY) + b"\0",
    "deep structs": header("get_database") + field(TType.STRUCT, 9) * 10_000 + b"\0" * 10_001,
    "deep lists": header("get_database") + field(TType.LIST, 9) + (bytes([TType.LIST]) + i32(1)) * 10_000,
    "long method name": header("m" * 100_000) + b"\0",
}
OTHER_PROTOCOLS = {
    "HTTP": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "TLS": b"\x16\x03\x01\x00\x40\x01\x00\x00\x3c\x03\x03" + bytes(58),
    "SASL": b"\x01" + i32(5) + b"PLAIN",
    "compact": b"\x82\x21\x00\x11get_all_databases\0",
    "non-strict binary": i32(17) + b"get_all_databases\x01" + i32(0) + b"\0",
    "huge frame": i32(LARGEST) + header("get_all_databases"),
}


@contextmanager
def bystander(server):
    """Yields a check that an earlier connection is served, and makes it again at the end, on a new one too."""
    with Client(server.thrift_port) as client:

        def check():
            assert "default" in client.get_all_databases()

        check()
        yield check
        check()
    eventually(lambda: is_served(server))


def is_served(server):
    with suppress(ThriftError, ConnectionError), Client(server.thrift_port) as client:
        return "default" in client.get_all_databases()


def error_for(client, message):
    client.socket.sendall(message)
    with pytest.raises(ThriftError) as caught:
        client.receive()
    assert caught.value.code == PROTOCOL_ERROR, caught.value
    return caught.value.message


def read_until_closed(client):
    with suppress(ConnectionResetError):
        return b"".join(iter(lambda: client.socket.recv(MIB), b""))
    return b""


def memory(server, kind="VmRSS"):
    return int(re.search(rf"{kind}:\s+(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())[1]) * 1024


def descriptors(server):
    return len(list(Path(f"/proc/{server.pid}/fd").iterdir()))


def sockets(server):
    return sum(descriptor.is_socket() for descriptor in Path(f"/proc/{server.pid}/fd").iterdir())


@TRANSPORTS
@pytest.mark.parametrize("case", BAD_MESSAGES)
def test_a_bad_message_gets_an_error(skep, case, framed):
    with bystander(skep), Client(skep.thrift_port, framed, timeout=20) as client:
        assert error_for(client, frame(BAD_MESSAGES[case]) if framed else BAD_MESSAGES[case])


@pytest.mark.parametrize("case", OTHER_PROTOCOLS)
def test_another_protocol_is_turned_away_without_waiting(skep, case):
    with bystander(skep), Client(skep.thrift_port, timeout=20) as client:
        client.socket.sendall(OTHER_PROTOCOLS[case])
        assert re.search(b"strict binary|limit", read_until_closed(client))


def test_a_frame_that_ends_inside_a_string_costs_only_that_call(skep):
    with Client(skep.thrift_port, framed=True) as client:
        assert "ends early" in error_for(client, frame(A_STRING + i32(100) + b"short"))
        assert "default" in client.get_all_databases()


@ONE_DATABASE
@TRANSPORTS
def test_a_message_that_stalls_times_out_and_an_idle_connection_does_not(new_skep, framed):
    server = new_skep({"thrift.message_timeout": "1s"})
    message = encode_call("get_database", "x" * 1000)
    with bystander(server), Client(server.thrift_port, framed) as silent, Client(server.thrift_port, framed) as slow:
        start = (frame(message) if framed else message)[:40]
        silent.socket.sendall(start)
        slow.socket.sendall(start)
        for _ in range(200):
            if select.select([slow.socket], [], [], 0.1)[0]:
                break
            slow.socket.sendall(b"x")
        else:
            pytest.fail("a trickle of bytes kept the message alive")
        assert b"did not arrive" in read_until_closed(silent)


@ONE_DATABASE
def test_a_client_that_never_reads_is_dropped(new_skep):
    server = new_skep({"thrift.message_timeout": "1s"})
    with bystander(server) as check, Client(server.thrift_port) as client:
        client.create_table(table("default", "large", parameters={"k": "x" * MIB}))
        connected = sockets(server)
        client.socket.sendall(encode_call("get_table", "default", "large") * 100)
        check()
        eventually(lambda: sockets(server) < connected)


@ONE_DATABASE
@TRANSPORTS
def test_the_message_size_limit_is_exact_and_named(new_skep, framed):
    server = new_skep({"thrift.max_message_size": "1MiB"})
    largest = "x" * (MIB - len(encode_call("get_config_value", "hive.unset", "")))
    with bystander(server), Client(server.thrift_port, framed) as client:
        assert client.get_config_value("hive.unset", largest) == largest
        with pytest.raises(ThriftError, match=f"limit of {MIB} bytes"):
            client.get_config_value("hive.unset", largest + "x")


@ONE_DATABASE
def test_a_small_message_cannot_take_much_memory(new_skep):
    server = new_skep()
    count = 500_000
    empty_keys = field(TType.LIST, 4) + bytes([TType.STRUCT]) + i32(count) + bytes(count)
    with bystander(server), Client(server.thrift_port) as client:
        before = memory(server, "VmHWM")
        message = header("create_table_req") + field(TType.STRUCT, 1) + empty_keys + b"\0\0"
        assert "memory" in error_for(client, message)
        assert memory(server, "VmHWM") - before < 80 * MIB


@ONE_DATABASE
def test_a_list_whose_last_element_is_bad_leaks_nothing(new_skep):
    server = new_skep()
    message = A_LIST + STRINGS + i32(1001) + (i32(3000) + b"x" * 3000) * 1000 + i32(1) + b"\xff\0"
    with bystander(server), Client(server.thrift_port) as client:
        before = memory(server)
        for _ in range(100):
            assert "UTF-8" in error_for(client, message)
        assert memory(server) - before < 100 * MIB


@ONE_DATABASE
def test_unfinished_messages_share_a_bounded_amount_of_memory(new_skep):
    server = new_skep({"thrift.max_message_size": "4MiB"})
    unfinished = A_STRING + i32(4_000_000) + bytes(3_900_000)
    with bystander(server) as check, ExitStack() as connections:
        before = memory(server)
        for _ in range(80):
            with suppress(ConnectionError):
                connections.enter_context(Client(server.thrift_port)).socket.sendall(unfinished)
        check()
        assert memory(server) - before < 150 * MIB


@ONE_DATABASE
def test_connections_beyond_the_cap_are_told_so(new_skep):
    server = new_skep({"thrift.max_connections": 2})
    with bystander(server), Client(server.thrift_port) as second:
        second.get_all_databases()
        with Client(server.thrift_port) as third, pytest.raises(ThriftError, match="limit of 2 connections"):
            third.get_all_databases()


def test_running_out_of_descriptors_ends_nothing(new_skep):
    limit = 100
    server = new_skep(prefix=[program("prlimit", "util-linux"), f"--nofile={limit}:{limit}"])
    with bystander(server) as check, ExitStack() as connections:
        for port in (server.thrift_port, server.rest_port):
            for _ in range(limit):
                connections.enter_context(Client(port))
        eventually(lambda: descriptors(server) == limit)
        check()
    RestTable(server, "default", "afterwards").create()
