"""Reading the event log over Thrift."""

import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from harness.hive import eventually, table
from harness.hive_tables import changing_nothing, create_view, partition, partitioned
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]


def last_id(client):
    return client.get_current_notificationEventId().eventId


def after(client, event_id, **filters):
    return client.get_next_notification({"lastEvent": event_id, **filters}).events


@pytest.fixture
def start(client, db):
    """The id before five events."""
    before = last_id(client)
    client.create_table(partitioned(db, "a", "n int"))
    client.create_table(table(db, "b"))
    client.append_partition(db, "a", ["1"])
    client.create_database({"name": f"{db}_other"})
    client.create_table(table(f"{db}_other", "a"))
    return before


def test_a_reader_that_keeps_up_with_racing_writers_sees_no_gap(skep, client, db):
    def add_all(_):
        with Client(skep.thrift_port) as own:
            for number in range(40):
                with suppress(ThriftError):
                    own.add_partition(partition(db, "v", number, sd=None))

    create_view(client, db, "v", ["n int"], [])
    first, seen = last_id(client), []

    def has_read_all():
        seen.extend(after(client, seen[-1].eventId if seen else first, maxEvents=7))
        return len(seen) >= 40

    with ThreadPoolExecutor(6) as pool:
        writers = pool.map(add_all, range(6))
        eventually(has_read_all)
        list(writers)
    assert [each.eventId for each in seen] == list(range(first + 1, last_id(client) + 1))
    assert [json.loads(each.message)["partitions"] for each in seen] == [[{"n": str(n)}] for n in range(40)]


def test_filters_apply_before_the_limit(client, db, start):
    for filters, expected in [
        ({}, [1, 2, 3, 4, 5]),
        ({"maxEvents": 2}, [1, 2]),
        ({"eventTypeSkipList": ["CREATE_TABLE"]}, [3, 4]),
        ({"eventTypeSkipList": ["CREATE_TABLE"], "maxEvents": 1}, [3]),
        ({"eventTypeList": ["ADD_PARTITION"]}, [3]),
        ({"catName": "hive", "dbName": db.upper()}, [1, 2, 3]),
        ({"dbName": db, "tableNames": ["A"]}, [1, 3]),
        ({"catName": "other"}, []),
    ]:
        assert [each.eventId - start for each in after(client, start, **filters)] == expected, filters
    assert after(client, start + 5) == []


def test_events_are_counted(client, db, start):
    for filters, expected in [({}, 3), ({"toEventId": start + 2}, 2), ({"limit": 1}, 1), ({"tableNames": ["b"]}, 1)]:
        request = {"fromEventId": start, "dbName": db, **filters}
        assert client.get_notification_events_count(request).eventsCount == expected, filters


def test_an_event_keeps_what_was_true_when_it_happened(client, db, start):
    before = after(client, start)
    client.alter_table(db, "a", {**client.get_table(db, "a"), "tableName": "renamed"})
    client.drop_database(db, True, True)
    assert after(client, start, maxEvents=5) == before


def test_an_engine_reports_its_inserts(client, db, start):
    def fire(name, data, values=None):
        request = {"successful": True, "dbName": db, "tableName": name, "partitionVals": values, "data": data}
        return client.fire_listener_event(request).eventIds

    insert = {"replace": False, "filesAdded": ["file:/data/part-0"]}
    ids = fire("b", {"insertData": insert}) + fire("a", {"insertData": insert}, ["1"])
    ids += fire("a", {"insertDatas": [{**insert, "partitionVal": ["1"], "replace": True}] * 2})
    events = after(client, start + 5)
    assert [(each.eventId, each.eventType) for each in events] == [(number, "INSERT") for number in ids]
    messages = [json.loads(each.message) for each in events]
    found = [(each["table"], each["replace"], bool(each.get("ptnObjJson"))) for each in messages]
    assert found == [("b", "false", False), ("a", "false", True), ("a", "true", True), ("a", "true", True)]
    assert messages[0]["files"][0].startswith("file:/data/part-0#")


def test_an_insert_into_nothing_is_refused(skep, client, db, start):
    inserts = [{"filesAdded": [], "partitionVal": [value]} for value in ("1", "9")]
    for name, data in [("missing", {"insertData": {"filesAdded": []}}), ("a", {"insertDatas": inserts})]:
        with changing_nothing(skep, client, db), pytest.raises(ThriftError):
            client.fire_listener_event({"successful": True, "dbName": db, "tableName": name, "data": data})


def test_gzip_changes_only_the_encoding(new_skep):
    server = new_skep()
    with Client(server.thrift_port) as client:
        client.create_table(table("default", "t", parameters={"comment": "蜂"}))
        plain = after(client, 0)[-1]
    server.settings["events.gzip"] = True
    with Client(server.restart().thrift_port) as client:
        packed = after(client, 0)[-1]
    assert (plain.messageFormat, packed.messageFormat) == ("json-0.2", "gzip(json-2.0)")
    assert json.loads(gzip.decompress(base64.b64decode(packed.message))) == json.loads(plain.message)


def test_old_events_go_but_for_the_newest_and_ids_carry_on(new_skep):
    with Client(new_skep({"events.retention": "1s"}).thrift_port) as client:
        for name in "abc":
            client.create_database({"name": name})
        newest = last_id(client)
        eventually(lambda: [each.eventId for each in after(client, 0)] == [newest])
        client.create_database({"name": "d"})
        assert [(each.eventId, each.dbName) for each in after(client, newest)] == [(newest + 1, "d")]
