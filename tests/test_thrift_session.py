"""Transports, a connection's own state, and the calls about the server itself."""

import pytest
from thrift.Thrift import TMessageType

from harness.engines import thrift_calls
from harness.hive import refused, table
from harness.idl import our_idl
from harness.thrift import PROTOCOL_ERROR, UNKNOWN_METHOD, Client, ThriftError, encode_call, frame

pytest_plugins = ["harness.hive_fixtures"]

TRANSPORTS = pytest.mark.parametrize("framed", [False, True], ids=["unframed", "framed"])


@TRANSPORTS
def test_a_message_of_twenty_megabytes_passes_both_ways(skep, db, framed):
    # The first byte of such a frame is also the first byte of SASL.
    value = "x" * 20_000_000
    with Client(skep.thrift_port, framed) as client:
        assert client.get_config_value("hive.unset", value) == value
        assert client.get_database(db).name == db


@TRANSPORTS
def test_calls_may_be_pipelined_or_arrive_byte_by_byte(skep, db, framed):
    calls = [encode_call("get_database", db, sequence=number) for number in range(3)]
    stream = b"".join(map(frame, calls) if framed else calls)
    for pieces in ([stream], [bytes([byte]) for byte in stream]):
        with Client(skep.thrift_port, framed) as client:
            for piece in pieces:
                client.socket.sendall(piece)
            assert [client.receive("get_database", number).name for number in range(3)] == [db] * 3


@TRANSPORTS
@pytest.mark.parametrize("method", ["no_such_method", "get_indexes"])
def test_an_unknown_method_keeps_the_connection(skep, framed, method):
    with Client(skep.thrift_port, framed) as client:
        with thrift_calls(skep) as calls, pytest.raises(ThriftError) as caught:
            client.call(method)
        assert calls == {("unknown", "error"): 1}
        assert (caught.value.code, caught.value.message) == (UNKNOWN_METHOD, f"Invalid method name: '{method}'")
        assert "default" in client.get_all_databases()


def test_every_method_answers_when_its_arguments_are_null(new_skep):
    """A method that is not implemented must say so. Only those listed have a meaning for null."""
    succeeded = set()
    with Client(new_skep().thrift_port) as client:
        for method in our_idl().results:
            try:
                client.call(method)
                succeeded.add(method)
            except ThriftError as error:
                assert error.message, method
        assert client.get_all_databases() == ["default"]
    assert {method for method in succeeded if our_idl().arguments[method]} <= {
        "get_config_value",
        "get_databases",
        "get_table_meta",
        "set_ugi",
        "show_locks",
    }


def test_a_missing_required_field_keeps_the_connection(client):
    with pytest.raises(ThriftError, match="tblName") as caught:
        client.get_table_req({"dbName": "default"})
    assert caught.value.code == PROTOCOL_ERROR
    assert client.get_database("default").name == "default"


@pytest.mark.parametrize("kind", [TMessageType.ONEWAY, TMessageType.CALL], ids=["oneway", "call"])
def test_shutdown_has_no_reply_and_stops_nothing(skep, client, db, kind):
    message = bytearray(encode_call("shutdown"))
    message[3] = kind
    client.socket.sendall(message)
    client.create_table(table(db, "t"))
    with Client(skep.thrift_port) as other:
        assert other.get_all_tables(db) == ["t"]


def test_set_ugi_returns_the_groups(client):
    assert client.set_ugi("ann", ["staff", "etl"])[:2] == ["staff", "etl"]


def test_meta_conf_belongs_to_the_connection(skep, client):
    key = "hive.metastore.disallow.incompatible.col.type.changes"
    assert client.getMetaConf(key) == client.getMetaConf(key.removeprefix("hive.")) == "true"
    assert client.getMetaConf("hive.metastore.partition.name.whitelist.pattern") == ""
    client.setMetaConf(key, "false")
    assert client.getMetaConf(key) == "false"
    with Client(skep.thrift_port) as other:
        assert other.getMetaConf(key) == "true"
    with refused("Meta", "Invalid configuration key nope"):
        client.getMetaConf("nope")
    with refused("Meta", "Invalid configuration key nope"):
        client.setMetaConf("nope", "1")


def test_meta_conf_turns_off_the_column_type_check(client, db):
    client.create_table(table(db, "t"))
    row = client.get_table(db, "t")
    row.sd.cols.reverse()
    client.setMetaConf("hive.metastore.disallow.incompatible.col.type.changes", "false")
    client.alter_table(db, "t", row)
    assert client.get_table(db, "t").sd.cols == row.sd.cols


def test_config_values(skep, client):
    expected = {
        "metastore.txn.timeout": "300s",
        "hive.txn.timeout": "300s",
        "hive.exec.default.partition.name": "__HIVE_DEFAULT_PARTITION__",
        "metastore.catalog.default": "hive",
        "hive.metastore.warehouse.dir": f"file:{skep.warehouse}",
        "hive.unset": "fallback",
    }
    assert {key: client.get_config_value(key, "fallback") for key in expected} == expected
    with refused("ConfigValSecurity", "cannot be accessed"):
        client.get_config_value("javax.jdo.option.ConnectionPassword", "")
