"""Tables and views, and files in their directories."""

from differential.episode import Episode, Step, Target
from harness.hive import Fields, columns

_COLUMNS = ["name string", "score double", "flag boolean", "price decimal(10,2)", "day date"]
_COLUMNS += ["raw binary", "seen timestamp", "small int"]
_KEYS = [["s string"], ["n int", "s string"], ["d date", "s string"], ["ts timestamp", "n bigint"]]
_KEYS += [["s string", "n int", "d date"]]
_FORMATS = [
    ("mapred.TextInputFormat", "hive.ql.io.HiveIgnoreKeyTextOutputFormat", "hive.serde2.lazy.LazySimpleSerDe"),
    ("hive.ql.io.orc.OrcInputFormat", "hive.ql.io.orc.OrcOutputFormat", "hive.ql.io.orc.OrcSerde"),
]
_NAMES = ["t1", "t2", "t3", "t4", "t5", "t_6", "t7", "t8"]


def _storage(e: Episode) -> Fields:
    cols = [{**each, "comment": e.maybe("about", 0.2)} for each in columns("id bigint", *e.random.sample(_COLUMNS, 3))]
    reader, writer, serde = (f"org.apache.hadoop.{name}" for name in e.pick(_FORMATS))
    storage: Fields = {
        "cols": cols,
        "inputFormat": reader,
        "outputFormat": writer,
        "parameters": e.maybe(e.parameters()),
    }
    storage["serdeInfo"] = {"name": e.maybe("serde"), "serializationLib": serde, "parameters": e.parameters()}
    first = cols[0]["name"]
    if e.chance(0.25):
        storage |= {"numBuckets": 4, "bucketCols": [first], "sortCols": [{"col": first, "order": e.pick([0, 1])}]}
    if e.chance(0.15):
        skew = {"skewedColNames": [first], "skewedColValues": [["1"], ["2"]], "skewedColValueLocationMaps": {}}
        storage |= {"skewedInfo": skew, "storedAsSubDirectories": e.chance(0.5)}
    return storage


def new_table(e: Episode, partitioned: bool) -> Fields:
    free = [name for name in _NAMES if all(name != key[1] for key in e.tables)]
    name = e.pick(["bad\\name", "t 9"]) if e.slip() else e.any_case(e.pick(_NAMES if e.slip(0.2) or not free else free))
    row: Fields = {"catName": e.catalog, "dbName": e.database(), "tableName": name, "owner": "ann", "sd": _storage(e)}
    row |= {"partitionKeys": columns(*e.pick(_KEYS)) if partitioned else [], "parameters": e.parameters()}
    row["tableType"] = e.pick(["MANAGED_TABLE"] * 6 + ["EXTERNAL_TABLE"] * 3 + ["VIRTUAL_VIEW"] * (not e.careful))
    if row["tableType"] == "VIRTUAL_VIEW":
        return row | {"viewOriginalText": "select 1", "viewExpandedText": "SELECT 1"}
    if row["tableType"] == "EXTERNAL_TABLE":
        row["parameters"] |= {"EXTERNAL": "TRUE"} | ({"external.table.purge": "true"} if e.chance(0.4) else {})
    if e.chance(0.25):
        row["sd"]["location"] = e.elsewhere()
    if e.slip():
        row["sd"]["cols"][-1]["type"] = "nonsense"
    return row


def create(e: Episode, partitioned: bool | None = None) -> None:
    row = new_table(e, e.chance(0.6) if partitioned is None else partitioned)
    _create(e, row)


def _create(e: Episode, row: Fields) -> None:
    e.one_of(
        create_table=[row],
        create_table_with_environment_context=[row, context(e)],
        create_table_req=[{"table": row, "envContext": context(e)}],
    )
    e.look_at(row["dbName"], row["tableName"])


def create_twin(e: Episode, of: Target) -> None:
    """A table that can exchange partitions with another."""
    row = {**of.row, "dbName": e.pick(e.databases), "tableName": "twin", "sd": {**of.row["sd"], "location": None}}
    _create(e, row)


def context(e: Episode) -> Fields | None:
    choices = [{}, {}, {"DO_NOT_UPDATE_STATS": "true"}, {"STATS_GENERATED": e.pick(["TASK", "USER"])}]
    return e.maybe({"properties": e.pick(choices)}, 0.7)


def put_file(e: Episode) -> None:
    table = e.table()
    location = e.pick(table.partitions or [table.row]).get("sd", {}).get("location")
    if location and location.startswith("file:") and (table.partitions or not table.keys):
        e.pair.put_file(f"{location}/{e.fresh(e.pick(['part-', 'part-', 'part-', '_hidden', 'sub/part-']))}")


def _send_alter(e: Episode, table: Target, row: Fields, cascade: bool = False) -> None:
    given = {"properties": {"CASCADE": "true"}} if cascade else context(e)
    e.one_of(
        **({} if cascade else {"alter_table": [*table.old, row]}),
        alter_table_with_cascade=[*table.old, row, cascade],
        alter_table_with_environment_context=[*table.old, row, given],
        alter_table_req=[{**table.request("tableName"), "table": row, "environmentContext": given}],
    )
    e.look_at(table.row["dbName"], table.row["tableName"])


def alter(e: Episode) -> None:
    table = e.table()
    row, storage = table.row, table.row["sd"]
    changes: list[Fields] = [
        {"parameters": {**row["parameters"], **e.parameters()}},
        {"parameters": {**row["parameters"], "numRows": "5", "COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}'}},
        {"owner": "bob", "ownerType": "ROLE", "retention": 3, "lastAccessTime": 5},
        {"sd": {**storage, "serdeInfo": {**storage["serdeInfo"], "parameters": e.parameters()}}},
        {"partitionKeys": [{**key, "comment": "new"} for key in table.keys]},
    ]
    if row["tableType"] != "VIRTUAL_VIEW":
        changes.append({"sd": {**storage, "location": e.elsewhere()}})
        changes.append({"parameters": {**row["parameters"], "EXTERNAL": e.pick(["TRUE", "FALSE"])}})
    change = {"partitionKeys": [*table.keys, *columns("more int")]} if e.slip() else e.pick(changes)
    _send_alter(e, table, row | change)


def change_columns(e: Episode) -> None:
    table = e.table()
    *others, last = table.columns
    choices = [
        [*others, last, *columns(f"{e.fresh('added')} int")],
        [*others, {**last, "type": e.pick(["string", "string", "double", "array<int>"])}],
        [*others, {**last, "name": e.fresh("renamed")}],
        [*others, {**last, "comment": e.fresh("comment")}],
        others if len(others) > 1 else table.columns,
    ]
    _send_alter(e, table, table.row | {"sd": {**table.row["sd"], "cols": e.pick(choices)}}, e.chance(0.5))


def rename(e: Episode) -> None:
    table = e.table()
    database = e.database() if e.chance(0.4) else table.row["dbName"]
    name = e.pick(["bad\\name", "t 9"]) if e.slip(0.1) else e.any_case(e.pick(_NAMES))
    _send_alter(e, table, table.row | {"dbName": database, "tableName": name})
    e.look_at(database, name)


def truncate(e: Episode) -> None:
    table = e.table()
    names = e.maybe(e.partition_names(table)) if table.keys else None
    request = {"dbName": table.prefixed, "tableName": table.name, "partNames": names}
    e.one_of(truncate_table=[*table.old, names], truncate_table_req=[request])
    e.look_again(table)


def drop(e: Episode) -> None:
    if len(e.tables) < 3:
        return
    has_spare = sum(bool(each.keys) for each in e.tables.values()) > 1
    table = e.table(lambda each: has_spare or not each.keys)
    delete, purge = e.chance(0.8), e.maybe({"properties": {"ifPurge": "TRUE"}})
    request = {**table.request("tableName", catalog="catalogName"), "deleteData": delete, "envContext": purge}
    e.one_of(
        drop_table=[*table.old, delete],
        drop_table_with_environment_context=[*table.old, delete, purge],
        drop_table_req=[{**request, "dropPartitions": True}],
    )
    e.look_again(table)


def read_columns(e: Episode) -> None:
    table = e.table()
    e.one_of(
        get_fields=table.old,
        get_fields_with_environment_context=[*table.old, context(e)],
        get_fields_req=[table.request()],
        get_schema=table.old,
        get_schema_with_environment_context=[*table.old, context(e)],
        get_schema_req=[table.request()],
    )


def list_tables(e: Episode) -> None:
    database, pattern = e.database(), e.pick(["*", "t*", "T1|t2", "t.", "*n", "x"])
    kind = e.pick(["MANAGED_TABLE", "EXTERNAL_TABLE", "VIRTUAL_VIEW"])
    e.one_of(
        get_all_tables=[e.prefixed(database)],
        get_tables=[e.prefixed(database), pattern],
        get_tables_by_type=[e.prefixed(database), pattern, kind],
        get_table_meta=[e.prefixed(e.tag + "*"), pattern, e.pick([[], [kind]])],
        get_table_names_by_filter=[e.prefixed(database), 'hive_filter_field_owner__ = "ann"', -1],
        get_table_objects_by_name_req=[{"catName": e.catalog, "dbName": database, "tblNames": e.some(_NAMES, 5)}],
    )


STEPS: dict[Step, int] = {
    create: 3,
    put_file: 6,
    alter: 4,
    change_columns: 3,
    rename: 3,
    truncate: 2,
    drop: 3,
    read_columns: 3,
    list_tables: 3,
}
