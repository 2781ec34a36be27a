"""Calls that change partitions."""

from dataclasses import replace

from differential.episode import Episode, Step, Target
from differential.tables import context, put_file
from harness.hive import Fields, columns


def _new(e: Episode, table: Target, values: list[str]) -> Fields:
    is_view = table.row["tableType"] == "VIRTUAL_VIEW"
    storage = {**table.row["sd"], "location": e.maybe(e.elsewhere(), 0.15)}
    row = {**table.owning, "values": values, "parameters": e.maybe(e.parameters())}
    return row | {"sd": None if is_view else storage}


def _existing(e: Episode, table: Target) -> Fields:
    values = e.values(table)
    found = [each | table.owning for each in table.partitions if each["values"] == values]
    return found[0] if found else _new(e, table, values) | {"sd": table.row["sd"]}


def add(e: Episode) -> None:
    table = e.partitioned()
    row = _new(e, table, e.values(table) if e.slip() else e.new_values(table))
    e.one_of(add_partition=[row], add_partition_with_environment_context=[row, context(e)])
    e.look_again(table)


def add_many(e: Episode, table: Target | None = None) -> None:
    table = table or e.partitioned()
    taken = [] if e.slip(0.3) else [each["values"] for each in table.partitions]
    batch = dict.fromkeys(tuple(e.new_values(table)) for _ in range(8 if e.careful else 3))
    rows = [_new(e, table, list(values)) for values in batch if list(values) not in taken]
    rows += rows[:1] if e.slip() else []
    request = {**table.request(), "parts": rows, "ifNotExists": e.chance(0.5), "needResult": e.maybe(e.chance(0.7))}
    named = table.request("tableName")
    spec = {**named, "partitionList": {"partitions": [each | named for each in rows]}}
    if e.chance(0.5) and (root := table.row["sd"].get("location")):
        bare = [{"values": each["values"], "relativePath": e.fresh("/shared"), "parameters": {}} for each in rows]
        shared = {"partitions": bare, "sd": table.row["sd"]}
        spec = {**named, "rootPath": root, "sharedSDPartitionSpec": shared}
    e.one_of(add_partitions=[rows], add_partitions_req=[request], add_partitions_pspec=[[spec]])
    e.look_again(table)


def append(e: Episode) -> None:
    table = e.partitioned()
    values = e.new_values(table)
    name = e.spelled(table, values)
    e.one_of(
        append_partition=[*table.old, values],
        append_partition_with_environment_context=[*table.old, values, context(e)],
        append_partition_by_name=[*table.old, name],
        append_partition_by_name_with_environment_context=[*table.old, name, context(e)],
    )
    e.look_again(table)


def _changed(e: Episode, row: Fields) -> Fields:
    changes: list[Fields] = [{"parameters": (row["parameters"] or {}) | e.parameters()}, {"parameters": e.parameters()}]
    changes += [{"lastAccessTime": 5}, {"parameters": {"numRows": "3", "numFiles": "7", "totalSize": "70"}}]
    if storage := row.get("sd"):
        changes.append({"sd": {**storage, "location": e.elsewhere()}})
        changes.append({"sd": {**storage, "cols": [*storage["cols"], *columns(f"{e.fresh('own')} int")]}})
        changes.append({"sd": {**storage, "inputFormat": "org.example.Format", "numBuckets": 2}})
    return row | e.pick(changes)


def alter(e: Episode) -> None:
    table = e.partitioned()
    chosen = {tuple(row["values"]): row for row in (_existing(e, table) for _ in range(2))}
    rows = [_changed(e, row) for row in chosen.values()]
    e.one_of(
        alter_partition=[*table.old, rows[0]],
        alter_partition_with_environment_context=[*table.old, rows[0], context(e)],
        alter_partitions=[*table.old, rows],
        alter_partitions_with_environment_context=[*table.old, rows, context(e)],
        alter_partitions_req=[{**table.request("tableName"), "partitions": rows, "environmentContext": context(e)}],
    )
    e.look_again(table)


def rename(e: Episode) -> None:
    table = e.partitioned()
    old = _existing(e, table)
    new = old | {"values": e.new_values(table)}
    request = {**table.request("tableName"), "partVals": old["values"], "newPart": new}
    e.one_of(rename_partition=[*table.old, old["values"], new], rename_partition_req=[request])
    e.look_again(table)


def exchange(e: Episode) -> None:
    def partners(of: Target) -> list[Target]:
        others = (each for each in e.tables.values() if each.row is not of.row)
        return [each for each in others if (each.keys, each.columns) == (of.keys, of.columns)]

    def at_home(of: Target) -> list[Fields]:
        return [each for each in of.partitions if "=" in each.get("sd", {}).get("location", "")]

    source = e.table(lambda each: each.keys and partners(each))
    target = e.pick(partners(source)) if partners(source) and not e.slip() else e.table()
    if at_home(source) and e.chance(0.5):
        values = e.values(replace(source, partitions=at_home(source)))
    else:
        values = e.new_values(source)
        e.call("append_partition", *source.old, values)
    pairs = [(key["name"], value) for key, value in zip(source.keys, values, strict=False)]
    spec = dict(pairs[1:] if e.slip() else pairs[: e.pick([1, 3, 3])])
    # For these Hive would also take the partitions `100`, `ab` or `a b`: see `literal-values`.
    if {"10", "a", "a_b", "a.b"} & set(spec.values()):
        spec = {}
    arguments = [spec, *source.old, *target.old]
    e.one_of(exchange_partition=arguments, exchange_partitions=arguments)
    e.look_again(source)
    e.look_again(target)


def drop(e: Episode) -> None:
    table = e.partitioned()
    values, delete, purge = e.values(table), e.chance(0.8), e.maybe({"properties": {"ifPurge": "TRUE"}})
    name = e.spelled(table, values)
    request = {**table.request(), "deleteData": delete, "environmentContext": purge}
    many = {"parts": {"names": e.partition_names(table, 3)}, "ifExists": e.chance(0.5)}
    e.one_of(
        drop_partition=[*table.old, values, delete],
        drop_partition_with_environment_context=[*table.old, values, delete, purge],
        drop_partition_by_name=[*table.old, name, delete],
        drop_partition_by_name_with_environment_context=[*table.old, name, delete, purge],
        drop_partition_req=[request | e.pick([{"partName": name}, {"partVals": values}])],
        drop_partitions_req=[request | many | {"needResult": e.maybe(e.chance(0.5))}],
    )
    e.look_again(table)


def mark(e: Episode) -> None:
    table = e.partitioned()
    names = [key["name"] for key in table.keys]
    marked, other = (dict(zip(names, e.values(table), strict=False)) for _ in range(2))
    e.call("markPartitionForEvent", *table.old, marked, "LOAD_DONE")
    e.call("isPartitionMarkedForEvent", *table.old, e.pick([marked, other]), "LOAD_DONE")


STEPS: dict[Step, int] = {
    add: 2,
    add_many: 3,
    append: 3,
    alter: 5,
    rename: 3,
    exchange: 5,
    drop: 5,
    mark: 1,
    put_file: 5,
}
