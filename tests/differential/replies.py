"""Makes two servers' replies comparable, and finds where they differ."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

ABSENT = "(absent)"

_TIMES = {"createTime", "grantTime", "lastAnalyzed", "transient_lastDdlTime"}
# The times that steps send are below this, so they are compared exactly.
_RECENT = 1_000_000_000
# Lists whose order means something. Hive returns the others as its database happens to.
_ORDERED_FIELDS = {"bucketCols", "cols", "fields", "partValues", "partitionColSchema", "partitionKeys"}
_ORDERED_FIELDS |= {"resourceUris", "row", "skewedColNames", "skewedColValues", "sortCols", "values"}
_ORDERED_REPLIES = "get_partition_names|fetch_partition_names_req|partition_name_to_vals|get_(fields|schema).*"
# What identifies an item of an unordered list, so that a difference in another field does not reorder it.
_IDENTITY = ("tableName", "values", "colName", "functionName", "roleName", "principalName", "column_name")


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _sort_key(item: Any) -> str:
    identity = [item.get(field) for field in _IDENTITY] if isinstance(item, dict) else []
    return json.dumps([identity, item], sort_keys=True, default=repr)


def _partitions_of(spec: Any) -> list[Any]:
    """A server may group partitions into specs as it likes. Clients read them so."""
    named = {"dbName": spec["dbName"], "tableName": spec["tableName"]}
    if "partitionList" in spec:
        kept = ("values", "createTime", "lastAccessTime", "parameters", "sd")
        return [named | {key: each[key] for key in kept if key in each} for each in spec["partitionList"]["partitions"]]
    shared, partitions = spec["sharedSDPartitionSpec"], []
    for each in shared["partitions"]:
        own = {key: item for key, item in each.items() if key != "relativePath"}
        location = {"location": spec["rootPath"] + each["relativePath"]} if "relativePath" in each else {}
        partitions.append(named | own | {"sd": shared.get("sd", {}) | location})
    return partitions


def _is_spec(value: Any) -> bool:
    return isinstance(value, dict) and ("partitionList" in value or "sharedSDPartitionSpec" in value)


def _normal(value: Any, field: str, ordered: bool) -> Any:
    if isinstance(value, dict):
        # A client reads an absent write id as -1.
        given = ((key, item) for key, item in value.items() if (key, item) != ("writeId", -1))
        return {str(key): _normal(item, key, key in _ORDERED_FIELDS) for key, item in given}
    if isinstance(value, list):
        value = [part for item in value for part in (_partitions_of(item) if _is_spec(item) else [item])]
        items = [_normal(item, "", ordered) for item in value]
        return items if ordered else sorted(items, key=_sort_key)
    if field in _TIMES and int(value) > _RECENT:
        return "(now)"
    if field == "id" and isinstance(value, int):
        return "(id)"
    return float(f"{value:.12g}") if isinstance(value, float) else value


def normal(method: str, reply: Any) -> Any:
    return _normal(reply, "", bool(re.fullmatch(_ORDERED_REPLIES, method)))


def differences(hive: Any, skep: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The smallest parts that differ, each with a path such as `[].sd.location`."""
    if isinstance(hive, dict) and isinstance(skep, dict):
        for key in sorted(hive.keys() | skep.keys()):
            yield from differences(hive.get(key, ABSENT), skep.get(key, ABSENT), f"{path}.{key}")
    elif isinstance(hive, list) and isinstance(skep, list) and len(hive) == len(skep):
        for left, right in zip(hive, skep, strict=True):
            yield from differences(left, right, f"{path}[]")
    elif hive != skep:
        yield path, hive, skep
