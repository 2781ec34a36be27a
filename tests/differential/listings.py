"""Calls that read partitions."""

from differential.episode import VALUES, Episode, Step, Target
from harness.hive import Fields

_PROJECTED = ["dbName", "tableName", "createTime", "lastAccessTime", "parameters", "sd.location", "sd.cols"]
_PROJECTED += ["sd.cols.name", "sd.inputFormat", "sd.serdeInfo.serializationLib", "sd.bucketCols", "sd.serdeInfo"]
_MALFORMED = ["s =", "(s = 'a'", "s = 'a' and", "s ~ 'a'", "missing = 'a'", "s = s", "n = 'x'", "s = 1", "n like '1%'"]


def _literal(e: Episode, type_: str) -> str:
    value = e.pick(VALUES[type_])
    quoted = f'"{value}"' if "'" in value or e.chance(0.5) else f"'{value}'"
    if type_ in ("date", "timestamp"):
        return e.pick([value, quoted, f"{type_.upper()} '{value}'"])
    return quoted if type_ == "string" else value


def _comparison(e: Episode, key: Fields) -> str:
    name, type_ = e.any_case(key["name"]), key["type"]
    first, second = _literal(e, type_), _literal(e, type_)
    operator, negation = e.pick(["=", "=", "!=", "<>", "<", "<=", ">", ">="]), e.pick(["", "", "not "])
    forms = [f"{name} {operator} {first}"] * 4 + [f"{first} {operator} {name}", f"`{name}` {operator} {first}"]
    forms += [f"{name} {negation}between {first} and {second}", f"({name}) {negation}in ({first}, {second})"]
    if type_ == "string":
        forms += [f"{name} like '{e.pick(['a%', '%b', 'a_b', '%', 'B', '%=%', '_', 'a.*', '.*b'])}'"] * 2
    return e.pick(forms)


def _condition(e: Episode, table: Target, depth: int) -> str:
    if depth == 0 or e.chance(0.5):
        return _comparison(e, e.pick(table.keys))
    joined = f"{_condition(e, table, depth - 1)} {e.pick(['and', 'or', 'AND'])} {_condition(e, table, depth - 1)}"
    return f"({joined})" if e.chance(0.5) else joined


def _filter(e: Episode, table: Target) -> str:
    if e.slip() or not table.keys:
        return e.pick(_MALFORMED)
    return "" if e.chance(0.03) else _condition(e, table, 2)


def _limit(e: Episode) -> int:
    return e.pick([-1] * 6 + [0, 2, 100])


def _prefix(e: Episode, table: Target) -> list[str]:
    """Values of which some are left open."""
    values = [value if e.chance(0.7) else "" for value in e.values(table)]
    return values[: e.pick([1, 2, 4])]


def _trimming(e: Episode) -> Fields:
    choices: list[Fields] = [{}, {}, {"skipColumnSchemaForPartition": True}, {"includeParamKeyPattern": "k%"}]
    return e.pick([*choices, {"excludeParamKeyPattern": "%Files%"}])


def _user(e: Episode) -> tuple[str, list[str]]:
    return e.tag + "ann", [e.tag + "staff"]


def get_one(e: Episode) -> None:
    table = e.partitioned()
    e.one_of(
        get_partition=[*table.old, e.values(table)],
        get_partition_req=[{**table.request(), "partVals": e.values(table)}],
        get_partition_with_auth=[*table.old, e.values(table), *_user(e)],
        get_partition_by_name=[*table.old, e.partition_name(table)],
    )


def get_all(e: Episode) -> None:
    table, limit = e.partitioned(), _limit(e)
    e.one_of(
        get_partitions=[*table.old, limit],
        get_partitions_req=[{**table.request(), "maxParts": limit, **_trimming(e)}],
        get_partitions_with_auth=[*table.old, limit, *_user(e)],
        get_partitions_pspec=[*table.old, limit],
        get_partition_names=[*table.old, limit],
        fetch_partition_names_req=[{**table.request(), "maxParts": limit}],
    )


def by_values(e: Episode) -> None:
    table, limit = e.partitioned(), _limit(e)
    values, request = _prefix(e, table), {**table.request(), "maxParts": limit}
    user = dict(zip(("userName", "groupNames"), _user(e), strict=True))
    e.one_of(
        get_partitions_ps=[*table.old, values, limit],
        get_partitions_ps_with_auth=[*table.old, values, limit, *_user(e)],
        get_partitions_ps_with_auth_req=[{**request, "partVals": values, **user, **_trimming(e)}],
        get_partition_names_ps=[*table.old, values, limit],
        get_partition_names_ps_req=[{**request, "partValues": values}],
    )


def by_names(e: Episode) -> None:
    table = e.partitioned()
    names = [] if e.slip() else e.partition_names(table)
    request = {"db_name": table.prefixed, "tbl_name": table.name, "names": names, **_trimming(e)}
    e.one_of(get_partitions_by_names=[*table.old, names], get_partitions_by_names_req=[request])


def by_filter(e: Episode) -> None:
    table, limit = e.partitioned(), _limit(e)
    text = _filter(e, table)
    e.one_of(
        get_partitions_by_filter=[*table.old, text, limit],
        get_partitions_by_filter_req=[{**table.request(), "filter": text, "maxParts": limit, **_trimming(e)}],
        get_part_specs_by_filter=[*table.old, text, limit],
        get_num_partitions_by_filter=[*table.old, text],
    )


def projected(e: Episode) -> None:
    table = e.partitioned()
    fields = ["nonsense"] if e.slip() else [] if e.chance(0.15) else ["values", *e.some(_PROJECTED)]
    projection = {"fieldList": fields, e.pick(["includeParamKeyPattern", "excludeParamKeyPattern"]): e.maybe("k%", 0.3)}
    choices = [(None, None), ("BY_NAMES", e.partition_names(table)), ("BY_VALUES", _prefix(e, table))]
    mode, filters = e.pick([*choices, ("BY_EXPR", [_filter(e, table)])])
    request = {**table.request(), "projectionSpec": projection, "filterSpec": {"filterMode": mode, "filters": filters}}
    e.call("get_partitions_with_specs", request)


def key_values(e: Episode) -> None:
    table = e.partitioned()
    text = e.maybe(_filter(e, table), 0.4)
    keys = e.pick([table.keys, table.keys, table.keys[:1]]) if text else e.some(table.keys)
    request = {**table.request(), "partitionKeys": keys, "filter": text}
    e.call("get_partition_values", request | {"applyDistinct": e.maybe(False), "ascending": e.maybe(False, 0.3)})


def parse_name(e: Episode) -> None:
    table = e.partitioned()
    name = e.partition_name(table)
    e.one_of(
        partition_name_to_vals=[name],
        partition_name_to_spec=[name],
        partition_name_has_valid_characters=[e.values(table), e.chance(0.5)],
    )


STEPS: dict[Step, int] = {
    get_one: 3,
    get_all: 4,
    by_values: 5,
    by_names: 2,
    by_filter: 14,
    projected: 3,
    key_values: 2,
    parse_name: 1,
}
