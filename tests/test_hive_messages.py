"""Hive's own deserializers read every kind of event, and find in it what the server returned at the time."""

import time
from dataclasses import dataclass

import pytest

from harness.commits import RestTable
from harness.hive import columns, put_file, table, with_parameters
from harness.hive_java import read_messages
from harness.rest_api import ok
from harness.thrift import Client

pytestmark = pytest.mark.suites

# Each type of event, with the name that deserializers give it and the first of our releases that reads it.
KINDS = {
    "CREATE_DATABASE": ("CreateDatabase", "2.3.10"),
    "ALTER_DATABASE": ("AlterDatabase", "3.1.3"),
    "DROP_DATABASE": ("DropDatabase", "2.3.10"),
    "CREATE_TABLE": ("CreateTable", "2.3.10"),
    "ALTER_TABLE": ("AlterTable", "2.3.10"),
    "DROP_TABLE": ("DropTable", "2.3.10"),
    "ADD_PARTITION": ("AddPartition", "2.3.10"),
    "ALTER_PARTITION": ("AlterPartition", "2.3.10"),
    "DROP_PARTITION": ("DropPartition", "2.3.10"),
    "CREATE_FUNCTION": ("CreateFunction", "2.3.10"),
    "DROP_FUNCTION": ("DropFunction", "2.3.10"),
    "ADD_PRIMARYKEY": ("AddPrimaryKey", "3.1.3"),
    "ADD_FOREIGNKEY": ("AddForeignKey", "3.1.3"),
    "ADD_UNIQUECONSTRAINT": ("AddUniqueConstraint", "3.1.3"),
    "ADD_NOTNULLCONSTRAINT": ("AddNotNullConstraint", "3.1.3"),
    "ADD_DEFAULTCONSTRAINT": ("AddDefaultConstraint", "4.0.1"),
    "ADD_CHECKCONSTRAINT": ("AddCheckConstraint", "4.0.1"),
    "DROP_CONSTRAINT": ("DropConstraint", "3.1.3"),
    "INSERT": ("Insert", "2.3.10"),
    "RELOAD": ("Reload", "4.0.1"),
    "UPDATE_TBL_COL_STAT_EVENT": ("UpdateTableColumnStat", "4.0.1"),
    "DELETE_TBL_COL_STAT_EVENT": ("DeleteTableColumnStat", "4.0.1"),
    "UPDATE_PART_COL_STAT_EVENT": ("UpdatePartitionColumnStat", "4.0.1"),
    "DELETE_PART_COL_STAT_EVENT": ("DeletePartitionColumnStat", "4.0.1"),
}
DESERIALIZERS = {"json-0.2": "json.JSONMessageDeserializer", "gzip(json-2.0)": "json.gzip.DeSerializer"}

# The getters of 4.0.1 that an older release lacks.
LACKING = {
    "4.0.1": set(),
    "3.1.3": {"DROP_DATABASE.getDatabaseObject"},
    "2.3.10": {
        *(f"{kind}.getTableType" for kind in KINDS if kind.endswith(("_TABLE", "_PARTITION", "INSERT"))),
        *(f"{kind}.getIsTruncateOp" for kind in ("ALTER_TABLE", "ALTER_PARTITION")),
        *(f"{kind}.getDatabaseObject" for kind in ("CREATE_DATABASE", "DROP_DATABASE")),
        *(f"INSERT.{getter}" for getter in ("getTableObj", "getPtnObj", "isReplace")),
        "DROP_TABLE.getTableObj",
    },
}

DB = "sales"
TEXT = 'продажи 東京 😀 "quoted" back\\slash\nline\ttab\x01'
VALUES = [["2024-01-09", "日本"], ["2024-01-10", "a/b"]]
NAME = "day=2024-01-09/region=日本"


@dataclass
class History:
    """Makes writes, and notes what the getters of each one's message must give."""

    client: Client
    expected: list

    def expect(self, kind, **getters):
        self.expected.append((kind, {"getDB": DB, **getters}))

    def expect_on(self, kind, name, **getters):
        row = self.client.get_table(DB, name)
        self.expect(kind, getTable=name, getTableType=row.tableType, getTableObj=row, **getters)

    def altered_table(self, before, name=None, truncated=False):
        after = self.client.get_table(DB, name or before.tableName)
        objects = {"getTableObjBefore": before, "getTableObjAfter": after, "getIsTruncateOp": truncated}
        self.expect("ALTER_TABLE", getTable=before.tableName, getTableType=before.tableType, **objects)

    def altered_partition(self, before, values=None, truncated=False):
        objects = {"getPtnObjBefore": before, "getPtnObjAfter": self.partition(values or before["values"])}
        self.expect_on(
            "ALTER_PARTITION", "orders", getKeyValues=keyed(before["values"]), getIsTruncateOp=truncated, **objects
        )

    def partition(self, values):
        return self.client.get_partition(DB, "orders", values)


def keyed(values):
    return dict(zip(("day", "region"), values, strict=True))


def write_database(history, client):
    client.create_database({"name": DB, "description": TEXT})
    before = client.get_database(DB)
    history.expect("CREATE_DATABASE", getDatabaseObject=before)
    client.alter_database(DB, {**before, "parameters": {TEXT: TEXT}})
    history.expect("ALTER_DATABASE", getDbObjBefore=before, getDbObjAfter=client.get_database(DB))


def write_tables(history, client, folder):
    storage = {
        "cols": [*columns("id bigint", "price decimal(9,2)"), {"name": "note", "type": "string", "comment": TEXT}],
        "serdeInfo": {"parameters": {"field.delim": "\x01"}},
        "numBuckets": 4,
        "bucketCols": ["id"],
        "sortCols": [{"col": "id", "order": 1}],
        "skewedInfo": {
            "skewedColNames": ["id", "note"],
            "skewedColValues": [["1", "東京"], ["2", "b"]],
            "skewedColValueLocationMaps": {("1", "東京"): "file:/skew/one", ("2", "b"): "file:/skew/two"},
        },
    }
    for name, keys in (("draft", []), ("orders", columns("day date", "region string"))):
        client.create_table(table(DB, name, sd=storage, partitionKeys=keys, parameters={"comment": TEXT}))
        history.expect_on("CREATE_TABLE", name)

    before = client.get_table(DB, "draft")
    assert before.sd.skewedInfo == storage["skewedInfo"]
    client.alter_table(DB, "draft", {**before, "tableName": "items"})
    history.altered_table(before, "items")

    rows = put_file(folder / "items" / "rows")
    before = client.get_table(DB, "items")
    client.alter_table(DB, "items", with_parameters(before, numRows="1"))
    history.altered_table(before)
    before = client.get_table(DB, "items")
    client.truncate_table(DB, "items")
    assert not rows.exists()
    history.altered_table(before, truncated=True)


def write_partitions(history, client):
    storage = {**client.get_table(DB, "orders").sd, "location": None}
    client.add_partitions([{"dbName": DB, "tableName": "orders", "values": each, "sd": storage} for each in VALUES])
    first, second = map(history.partition, VALUES)
    added = {"getPartitions": [keyed(each) for each in VALUES], "getPartitionObjs": [first, second]}
    history.expect_on("ADD_PARTITION", "orders", **added)

    client.alter_partition(DB, "orders", with_parameters(first, note=TEXT, numRows="1"))
    history.altered_partition(first)
    first = history.partition(VALUES[0])
    client.truncate_table(DB, "orders", [NAME])
    history.altered_partition(first, truncated=True)

    renamed = ["2024-01-11", "a/b"]
    client.rename_partition(DB, "orders", VALUES[1], {**second, "values": renamed})
    history.altered_partition(second, renamed)
    client.drop_partition(DB, "orders", renamed, True)
    history.expect_on("DROP_PARTITION", "orders", getPartitions=[keyed(renamed)])


def write_statistics(history, client):
    low, high = ({"unscaled": number.to_bytes(4, signed=True), "scale": 2} for number in (-12345678, 99999999))
    data = {
        "note": ("string", {"stringStats": {"maxColLen": 2**40, "avgColLen": 1e-7, "numNulls": 0, "numDVs": 3}}),
        "price": ("decimal(9,2)", {"decimalStats": {"lowValue": low, "highValue": high, "numNulls": 1, "numDVs": 7}}),
    }
    objects = [{"colName": name, "colType": type_, "statsData": each} for name, (type_, each) in data.items()]

    def statistics(subject):
        return {"statsDesc": subject, "statsObj": objects, "engine": "hive"}

    client.update_table_column_statistics(statistics({"isTblLevel": True, "dbName": DB, "tableName": "items"}))
    stored = statistics(client.get_table_column_statistics(DB, "items", "price").statsDesc)
    row = client.get_table(DB, "items")
    history.expect(
        "UPDATE_TBL_COL_STAT_EVENT", getColumnStatistics=stored, getTableObject=row, getParameters=row.parameters
    )
    client.delete_table_column_statistics(DB, "items", "price", "hive")
    history.expect("DELETE_TBL_COL_STAT_EVENT", getColName="price")

    subject = {"isTblLevel": False, "dbName": DB, "tableName": "orders", "partName": NAME}
    client.update_partition_column_statistics(statistics(subject))
    stored = statistics(client.get_partition_column_statistics(DB, "orders", NAME, "price").statsDesc)
    sent = {"getColumnStatistics": stored, "getTableObject": client.get_table(DB, "orders")}
    parameters = history.partition(VALUES[0]).parameters
    history.expect("UPDATE_PART_COL_STAT_EVENT", getPartVals=VALUES[0], getParameters=parameters, **sent)
    client.delete_partition_column_statistics(DB, "orders", NAME, "price", "hive")
    history.expect("DELETE_PART_COL_STAT_EVENT", getColName="price", getPartName=NAME, getPartValues=VALUES[0])


def write_constraints(history, client):
    flags = {"catName": "hive", "enable_cstr": True, "validate_cstr": False, "rely_cstr": True}
    on_id = {"table_db": DB, "table_name": "items", "column_name": "id", **flags}
    on_note = {**on_id, "column_name": "note"}
    foreign = {"pktable_db": DB, "pktable_name": "items", "pkcolumn_name": "id", "pk_name": "pk", **flags}
    foreign |= {"fktable_db": DB, "fktable_name": "orders", "fkcolumn_name": "id", "fk_name": "fk"}
    foreign |= {"key_seq": 1, "update_rule": 0, "delete_rule": 0}
    for words, row in (
        ("primary key", {**on_id, "pk_name": "pk", "key_seq": 1}),
        ("foreign key", foreign),
        ("unique constraint", {**on_note, "uk_name": "uk", "key_seq": 1}),
        ("not null constraint", {**on_id, "nn_name": "nn"}),
        ("default constraint", {**on_note, "dc_name": "df", "default_value": "'東京'"}),
        ("check constraint", {**on_note, "dc_name": "ck", "check_expression": "note <> 'нет'"}),
    ):
        name = words.title().replace(" ", "")
        client.call(f"add_{words.replace(' ', '_')}", {f"{name[0].lower()}{name[1:]}Cols": [row]})
        # Hive's messages for these name no database.
        history.expected.append((f"ADD_{name.upper()}", {f"get{name}s": [row]}))
    client.drop_constraint({"dbname": DB, "tablename": "orders", "constraintname": "fk"})
    history.expect("DROP_CONSTRAINT", getTable="orders", getConstraint="fk")


def write_function(history, client):
    function = {"dbName": DB, "functionName": "f", "className": "org.example.F", "functionType": "JAVA"}
    jar = {"resourceType": "JAR", "uri": "file:/функции.jar"}
    client.create_function({**function, "ownerName": "ann", "ownerType": "USER", "resourceUris": [jar]})
    history.expect("CREATE_FUNCTION", getFunctionObj=client.get_function(DB, "f"))
    client.drop_function(DB, "f")
    history.expect("DROP_FUNCTION", getFunctionName="f")


def fire_events(history, client):
    for name, values in (("items", None), ("orders", VALUES[0])):
        request = {"successful": True, "dbName": DB, "tableName": name, "partitionVals": values}
        partition = values and history.partition(values)
        insert = {"replace": bool(values), "filesAdded": ["file:/данные/0"], "filesAddedChecksum": ["c"]}
        client.fire_listener_event({**request, "data": {"insertData": insert}})
        history.expect_on("INSERT", name, getPtnObj=partition, isReplace=bool(values), getFiles=["file:/данные/0###"])
        client.fire_listener_event({**request, "data": {"refreshEvent": bool(values)}})
        row = client.get_table(DB, name)
        history.expect("RELOAD", getTable=name, getTableObj=row, getPtnObj=partition, isRefreshEvent=bool(values))


def commit_through_rest(history, client, skep):
    iceberg = RestTable(skep, DB, "ice")
    iceberg.create()
    history.expect_on("CREATE_TABLE", "ice")
    before = client.get_table(DB, "ice")
    ok(iceberg.append(1))
    history.altered_table(before)


def drop_all(history, client):
    for name in ("ice", "orders", "items"):
        history.expect_on("DROP_TABLE", name)
        client.drop_table(DB, name, True)
    history.expect("DROP_DATABASE", getDatabaseObject=client.get_database(DB))
    client.drop_database(DB, True, False)


def make_history(skep):
    """The server's events, each with what its getters must give."""
    started = int(time.time())
    with Client(skep.thrift_port) as client:
        first = client.get_current_notificationEventId().eventId
        history = History(client, [])
        write_database(history, client)
        write_tables(history, client, skep.warehouse / f"{DB}.db")
        for write in (write_partitions, write_statistics, write_constraints, write_function, fire_events):
            write(history, client)
        commit_through_rest(history, client, skep)
        drop_all(history, client)
        events = client.get_next_notification({"lastEvent": first}).events

    assert [event.eventType for event in events] == [kind for kind, _ in history.expected]
    assert {event.eventType for event in events} == set(KINDS)
    assert all(started <= event.eventTime <= time.time() for event in events)
    return [
        (event, {"getTimestamp": event.eventTime, **getters})
        for event, (_, getters) in zip(events, history.expected, strict=True)
    ]


def as_java_shows(value, shown):
    """`value` in the form of Json.java, where a struct has just the fields that the release knows."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list) and isinstance(shown, list) and len(value) == len(shown):
        return [as_java_shows(*pair) for pair in zip(value, shown, strict=True)]
    if isinstance(value, dict) and isinstance(shown, dict) and "struct" in shown:
        fields = {**value, "struct": shown["struct"]}
        if shown["struct"] == "Table" and "ownerType" not in shown:
            fields["catName"] = None  # 2.3.10 has it under another id than every later release
        return {name: as_java_shows(fields.get(name), item) for name, item in shown.items()}
    if isinstance(value, dict):
        return {f"[{', '.join(key)}]" if isinstance(key, tuple) else key: item for key, item in value.items()}
    return value


def check_messages(release, history, format_, folder):
    known = [(event, getters) for event, getters in history if KINDS[event.eventType][1] <= release]
    assert {event.messageFormat for event, _ in known} == {format_}
    messages = [
        {"deserializer": DESERIALIZERS[format_], "kind": KINDS[event.eventType][0], "text": event.message}
        for event, _ in known
    ]
    lacking = set()
    for (event, getters), read in zip(known, read_messages(release, messages, folder), strict=True):
        for getter, value in getters.items():
            if getter in read:
                assert read[getter] == as_java_shows(value, read[getter]), (event.eventId, event.eventType, getter)
            else:
                lacking.add(f"{event.eventType}.{getter}")
    assert lacking == LACKING[release]


@pytest.mark.parametrize(
    ("format_", "backend"), [("json-0.2", "postgres"), ("gzip(json-2.0)", "sqlite")], indirect=["backend"]
)
def test_hive_4_reads_every_kind(new_skep, tmp_path, format_):
    check_messages("4.0.1", make_history(new_skep({"events.gzip": "gzip" in format_})), format_, tmp_path)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("release", ["2.3.10", "3.1.3"])
def test_an_older_hive_reads_the_kinds_that_it_knows(new_skep, tmp_path, release):
    check_messages(release, make_history(new_skep()), "json-0.2", tmp_path)
