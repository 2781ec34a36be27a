"""Column statistics of tables and partitions."""

from dataclasses import replace

from differential.episode import Episode, Step, Target
from harness.hive import Fields


def _data(e: Episode, type_: str) -> Fields:
    low, high, nulls, distinct = (e.random.randint(*span) for span in ((-20, 20), (21, 120), (0, 9), (1, 30)))
    counts = {"numNulls": nulls, "numDVs": distinct}
    lengths = {"maxColLen": high, "avgColLen": distinct / 2, "numNulls": nulls}
    bounds: list[object]
    match type_.partition("(")[0]:
        case "boolean":
            return {"booleanStats": {"numTrues": high, "numFalses": distinct, "numNulls": nulls}}
        case "string":
            return {"stringStats": lengths | counts}
        case "binary":
            return {"binaryStats": lengths}
        case "double":
            kind, bounds = "doubleStats", [low / 4, high / 4]
        case "decimal":
            kind, bounds = "decimalStats", [{"unscaled": n.to_bytes(1, signed=True), "scale": 1} for n in (low, high)]
        case "date":
            kind, bounds = "dateStats", [{"daysSinceEpoch": n} for n in (low, high)]
        case "timestamp":
            kind, bounds = "timestampStats", [{"secondsSinceEpoch": n} for n in (low, high)]
        case _:
            kind, bounds = "longStats", [low, high]
    return {kind: counts | ({} if e.chance(0.02) else {"lowValue": bounds[0], "highValue": bounds[1]})}


def _engine(e: Episode) -> str:
    return e.pick(["hive"] * 4 + ["impala"])


def _columns(e: Episode, table: Target) -> list[Fields]:
    return list({each["name"].lower(): each for each in (e.column(table) for _ in range(3))}.values())


def _statistics(e: Episode, table: Target, columns: list[Fields], partition: str | None, engine: str) -> Fields:
    description = {**table.owning, "isTblLevel": partition is None, "partName": partition}
    objects = [
        {"colName": each["name"], "colType": each["type"], "statsData": _data(e, each["type"])} for each in columns
    ]
    return {"statsDesc": description, "statsObj": objects, "engine": engine}


def _request(e: Episode, table: Target, engine: str, everything: bool = False) -> Fields:
    names = [each["name"] for each in (table.columns if everything or e.chance(0.5) else _columns(e, table))]
    return {**table.request(), "colNames": names, "engine": engine}


def _with_statistics(rows: list[Fields]) -> list[Fields]:
    return [row for row in rows if '"COLUMN_STATS"' in row["parameters"].get("COLUMN_STATS_ACCURATE", "")]


def update_table(e: Episode) -> None:
    table, engine = e.table(lambda each: not each.keys), _engine(e)
    statistics = _statistics(e, table, _columns(e, table), None, engine)
    request = {"colStats": [statistics], "engine": engine}
    e.one_of(
        update_table_column_statistics=[statistics],
        update_table_column_statistics_req=[request],
        set_aggr_stats_for=[{**request, "needMerge": e.chance(0.7)}],
    )
    e.call("get_table_statistics_req", _request(e, table, engine, everything=True))
    e.look_again(table)


def update_partitions(e: Episode) -> None:
    table, engine = e.partitioned(), _engine(e)
    names, columns = e.partition_names(table), _columns(e, table)
    batch = [_statistics(e, table, columns, name, engine) for name in names]
    if e.chance(0.6):
        # In merging several, Hive may judge one partition's columns by another's parameters.
        merge = e.chance(0.5)
        e.call("set_aggr_stats_for", {"colStats": batch[:1] if merge else batch, "engine": engine, "needMerge": merge})
    else:
        request = {"colStats": batch[:1], "engine": engine}
        e.one_of(update_partition_column_statistics=batch[:1], update_partition_column_statistics_req=[request])
    e.call("get_partitions_statistics_req", {**_request(e, table, engine, everything=True), "partNames": names})
    e.look_again(table)


def read_table(e: Episode) -> None:
    table, engine = e.table(lambda each: not each.keys), _engine(e)
    e.one_of(
        get_table_column_statistics=[*table.old, e.column(table)["name"]],
        get_table_statistics_req=[_request(e, table, engine)],
        get_table_req=[{**table.request(), "getColumnStats": True, "engine": engine}],
    )


def read_partitions(e: Episode) -> None:
    table, engine = e.partitioned(), _engine(e)
    names = e.partition_names(table, 8)
    with_rows = {"db_name": table.prefixed, "tbl_name": table.name, "names": names, "get_col_stats": True}
    e.one_of(
        get_partition_column_statistics=[*table.old, names[0], e.column(table)["name"]],
        get_partitions_statistics_req=[{**_request(e, table, engine), "partNames": names}],
        get_partitions_by_names_req=[{**with_rows, "engine": engine}],
    )


def aggregate(e: Episode) -> None:
    table = e.partitioned()
    e.call("get_aggr_stats_for", {**_request(e, table, _engine(e)), "partNames": e.partition_names(table, 8)})


def delete(e: Episode) -> None:
    table, engine = e.table(lambda each: _with_statistics([each.row, *each.partitions])), _engine(e)
    column, request = e.maybe(e.column(table)["name"], 0.6), _request(e, table, engine)
    if table.keys:
        name = e.partition_name(replace(table, partitions=_with_statistics(table.partitions)))
        e.call("delete_partition_column_statistics", *table.old, name, column, engine)
        e.call("get_partitions_statistics_req", {**request, "partNames": [name]})
    else:
        e.call("delete_table_column_statistics", *table.old, column, engine)
        e.call("get_table_statistics_req", request)
    e.look_again(table)


STEPS: dict[Step, int] = {
    update_table: 4,
    update_partitions: 7,
    read_table: 3,
    read_partitions: 4,
    aggregate: 4,
    delete: 4,
}
