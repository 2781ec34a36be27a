"""Where Skep answers otherwise than Hive 4.0.1 on purpose. docs/compatibility.md describes each by its name."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from differential.replies import ABSENT, normal

OUTCOME = "outcome"
FILES = "files"


@dataclass(frozen=True)
class Difference:
    """`where` is a path in the reply, `OUTCOME` or `FILES`. `hive` and `skep` are what each server has there."""

    episode: str
    earlier_writes: Sequence[tuple[str, Sequence[Any]]]
    method: str
    arguments: Sequence[Any]
    replies: tuple[Any, Any]
    where: str
    hive: Any
    skep: Any
    # The locations of each table and its partitions before the call, by database and name.
    places: Mapping[tuple[str, str], Sequence[str]]

    def hive_said(self, pattern: str) -> bool:
        return isinstance(self.replies[0], Exception) and bool(re.search(pattern, str(self.replies[0])))

    def skep_said(self, pattern: str) -> bool:
        return isinstance(self.replies[1], Exception) and bool(re.search(pattern, str(self.replies[1])))

    def wrote(self, methods: str) -> bool:
        return any(re.fullmatch(methods, earlier) for earlier, _ in self.earlier_writes)

    def sent(self, pattern: str) -> bool:
        return bool(re.search(pattern, repr(self.arguments)))


@dataclass(frozen=True)
class Deliberate:
    """`methods` and `where` are whole regular expressions. One that `lasts` shows that the stores have parted."""

    name: str
    methods: str
    where: str
    holds: Callable[[Difference], object]
    lasts: bool = False


def _in_chosen_database(d: Difference) -> bool:
    """Hive has put something in `warehouse/NAME.db`, although that database was given another location."""
    created = [arguments[0] for method, arguments in d.earlier_writes if method.startswith("create_database")]
    chosen = [each.get("name") or each["databaseName"] for each in created if each["locationUri"]]
    return any(f"warehouse/{name}.db/" in repr(d.hive) for name in chosen)


def _used_by_others(d: Difference, path: str) -> bool:
    """Whether a path lies in, or holds, the location of a table that the call does not name."""
    whole_database = d.method.startswith("drop_database")
    return any(
        f"{place}/".startswith(path) or path.startswith(f"{place}/")
        for (database, name), places in d.places.items()
        if not (d.sent(f"(?i){database}'") and (whole_database or d.sent(f"(?i)'{name}'")))
        for place in places
    )


def _spares_others(d: Difference) -> bool:
    if d.where == FILES:
        return not d.hive and all(_used_by_others(d, path) for path in d.skep)
    refused = re.search("Cannot empty .*?/((warehouse|elsewhere)/.*): ", str(d.replies[1]))
    return bool(refused and _used_by_others(d, f"{refused[1]}/"))


def _just_set_in_upper_case(d: Difference) -> bool:
    pattern = "set_aggr_stats_for.*('partName': '[A-Z]|'colName': '[A-Z].*'needMerge': True)"
    return bool(re.search(pattern, repr(d.earlier_writes[-1])))


def _dropped_with_namesake(d: Difference) -> bool:
    dropped = {each[0]["constraintname"].lower() for method, each in d.earlier_writes if method == "drop_constraint"}
    return bool(d.hive == [row for row in d.skep if dropped.isdisjoint(row.values())])


def _named_like_a_reference(d: Difference) -> bool:
    """The name is that of another table's foreign key to this one."""
    row = next(iter(d.arguments[0].values()))[0]
    table, texts = row.get("table_name", "").lower(), {str(value).lower() for value in row.values()}
    found = re.findall(r"'pktable_name': '([^']*)'[^}]*'fk_name': '([^']*)'", repr(d.earlier_writes).lower())
    return d.hive_said("Internal error") and any(parent == table and name in texts for parent, name in found)


def _excludes_too_much(d: Difference) -> bool:
    is_negated = d.sent(r"""(!=|<>|not in \([^)]*) ?\\?['"]a_b|a_b\\?['"] (!=|<>)""")
    sizes = [each if isinstance(each, int) else len(each) for each in (d.hive, d.skep)]
    return is_negated and sizes[0] < sizes[1]


def _rows(reply: Any, read: Callable[[str], str] = str) -> list[list[str]]:
    return sorted([read(value) for value in each["row"]] for each in reply["partitionValues"])


def _only_escaped(d: Difference) -> bool:
    return _rows(d.replies[0], unquote) == _rows(d.replies[1])


def _has_more_keys(d: Difference) -> bool:
    request = d.arguments[0]
    return bool(request["filter"]) and any(len(row) > len(request["partitionKeys"]) for row in _rows(d.replies[0]))


def _listed_values(method: str, reply: Any) -> list[list[str]]:
    listing = normal(method, reply)
    (items,) = listing.values() if isinstance(listing, dict) else [listing]
    if "names" in method:
        return [[unquote(level.partition("=")[2]) for level in name.split("/")] for name in items]
    return [each.get("values", []) for each in items]


def _matches_too_much(d: Difference) -> bool:
    """Hive lists a partition that has other values than those asked for. Skep lists all of Hive's others."""
    request = d.arguments[0]
    if d.method == "get_partitions_with_specs":
        asked = request["filterSpec"]["filters"] if request["filterSpec"]["filterMode"] == "BY_VALUES" else []
    else:
        asked = request.get("partVals") or request["partValues"] if d.method.endswith("_req") else d.arguments[2]

    def fits(values: list[str]) -> bool:
        return all(wanted in ("", value) for wanted, value in zip(asked, values, strict=False))

    hive, skep = (_listed_values(d.method, reply) for reply in d.replies)
    return not all(map(fits, hive)) and all(map(fits, skep)) and all(each in skep for each in filter(fits, hive))


def _flags(state: str) -> set[str]:
    """What a `COLUMN_STATS_ACCURATE` vouches for: columns, and `BASIC_STATS`."""
    flags = {} if state == ABSENT else json.loads(state)
    return {*flags.pop("COLUMN_STATS", []), *flags}


def _only_basic_flag(d: Difference) -> bool:
    return _flags(d.hive) == _flags(d.skep) | {"BASIC_STATS"} and d.wrote("set_aggr_stats_for|update_partition_col.*")


def _only_column_flags(d: Difference) -> bool:
    is_just_altered = d.earlier_writes[-1][0].startswith("alter_table")
    return is_just_altered and _flags(d.hive) > _flags(d.skep) and "BASIC_STATS" not in _flags(d.hive) - _flags(d.skep)


_FILTERING = ".*_by_filter(_req)?|get_partitions_with_specs|get_partition_values"
_BY_VALUES = "get_partition(s|_names)_ps.*|get_partitions_with_specs"
_READING_CONSTRAINTS = "get_.*_(constraints|keys)"
_IN_THE_REPLY = f"(?!{OUTCOME}|{FILES}).*"
_ACCURACY = r".*\.COLUMN_STATS_ACCURATE"

DELIBERATE = [
    # Where things are kept.
    Deliberate("managed-location", "(create|alter)_table.*", FILES, _in_chosen_database),
    Deliberate("shared-directories", "(drop|truncate)_.*", f"{FILES}|{OUTCOME}", _spares_others),
    Deliberate(
        "rename-escaping",
        "alter_table.*",
        f"{FILES}|{OUTCOME}",
        lambda d: d.sent("(?i)'t 9'") and ("t-32-9" in repr([d.hive, d.skep]) or d.skep_said("New location.*exists")),
    ),
    Deliberate(
        "qualified-locations",
        ".*part.*",
        r".*\.sd\.location",
        lambda d: d.skep == "file:" + d.hive.removeprefix("file://") and d.wrote("alter_partition.*"),
    ),
    Deliberate(
        "cascade-elsewhere",
        "drop_database(_req)?",
        FILES,
        lambda d: not d.skep and all(each.startswith("elsewhere/") for each in d.hive),
    ),
    Deliberate(
        "truncate-without-directory",
        "truncate_table(_req)?",
        OUTCOME,
        lambda d: d.hive_said("File .* does not exist") and d.skep == "success",
    ),
    Deliberate(
        "exchange-elsewhere",
        "exchange_partitions?",
        OUTCOME,
        lambda d: d.hive == "success" and d.skep_said("is not its own directory"),
    ),
    Deliberate(
        "exchange-directories",
        "exchange_partitions?",
        f"{FILES}|{OUTCOME}",
        lambda d: (
            (
                d.hive_said("destination path already exists|FileNotFoundException")
                and (d.where == OUTCOME or not d.skep)
            )
            or (d.where == FILES and not d.skep and all(re.search("=[^/]*/$", each) for each in d.hive))
        ),
    ),
    # Names and errors.
    Deliberate(
        "lower-case-names",
        ".*",
        r".*\.(dbName|tableName|objectName|columnName)",
        lambda d: d.hive.lower() == d.skep,
    ),
    Deliberate(
        "any-case-lookups",
        f"{_READING_CONSTRAINTS}|set_aggr_stats_for",
        rf".*\.foreignKeys|{OUTCOME}",
        lambda d: (
            (d.hive == [] and d.sent(r"'(S\d+E\d+_[AB]|T[\w ]+)'"))
            or (d.hive_said("Internal error|The IN list is empty") and d.sent("'partName': '[A-Z]"))
        ),
    ),
    Deliberate(
        "any-case-lookups", "get_.*_statistics_req", r"\.(part|table)Stats.*", _just_set_in_upper_case, lasts=True
    ),
    Deliberate(
        "undeclared-errors",
        ".*",
        OUTCOME,
        lambda d: (
            d.hive_said("^TApplicationException: Internal error")
            and (d.skep != "success" or (d.method == "list_privileges" and d.replies[1] == []))
        ),
    ),
    Deliberate(
        "missing-table",
        "get_partitions(_req)?|get_partition_values",
        OUTCOME,
        lambda d: d.hive == "success" and d.skep_said("table not found"),
    ),
    Deliberate(
        "no-such-object",
        "get_partitions_by_names(_req)?|(update|delete)_.*_column_statistics(_req)?|set_aggr_stats_for",
        OUTCOME,
        lambda d: (
            d.hive_said("^InvalidObject.*(table not found|incomplete partition)|name is invalid")
            and d.skep_said("^NoSuchObject")
        ),
    ),
    Deliberate(
        "unchecked-requests",
        "get_partitions_with_specs|(mark|is)Partition.*|truncate_table(_req)?",
        OUTCOME,
        lambda d: d.hive == "success" and d.skep_said("spec: nonsense|{} does not give one value|is a view"),
    ),
    Deliberate(
        "add-partition-catalog",
        "add_partition(_with_environment_context)?",
        OUTCOME,
        lambda d: d.sent("_cat'") and d.hive_said(r"because hive\."),
    ),
    # Reading partitions.
    Deliberate("like-dialects", _FILTERING, _IN_THE_REPLY, lambda d: d.sent(r"like \\?'a?\.\*")),
    Deliberate("literal-values", _FILTERING, r"|\.partitionSpec|\.partitionValues", _excludes_too_much),
    Deliberate("literal-values", _BY_VALUES, _IN_THE_REPLY, _matches_too_much),
    Deliberate(
        "no-values",
        _BY_VALUES,
        OUTCOME,
        lambda d: d.hive == "success" and d.skep_said(r"part_val=\[\]"),
    ),
    Deliberate("escaped-values", "get_partition_values", _IN_THE_REPLY, _only_escaped),
    Deliberate("filtered-values", "get_partition_values", _IN_THE_REPLY, _has_more_keys),
    Deliberate(
        "empty-projection",
        "get_partitions_with_specs",
        ".*",
        lambda d: d.sent(r"'fieldList': \[\].*'filterMode': 'BY_") and not d.hive_said(""),
    ),
    Deliberate(
        "projected-defaults",
        "get_partitions_with_specs",
        _IN_THE_REPLY,
        lambda d: (d.hive == ABSENT and d.skep in ([], {})) or (d.hive == 0 and d.skep == ABSENT),
    ),
    # Statistics.
    Deliberate(
        "statistics-of-nothing",
        "set_aggr_stats_for|update_partition_column_statistics(_req)?",
        OUTCOME,
        lambda d: (
            (d.hive == "success" or d.hive_said("The IN list is empty"))
            and d.skep_said("Column missing|NoSuchObject.*partition")
        ),
    ),
    Deliberate(
        "stale-bounds",
        "get_.*_statistics_req",
        r".*\.(low|high)Value",
        lambda d: d.skep == ABSENT and re.search(r"'numDVs': \d+}", repr(d.earlier_writes[-1])),
        lasts=True,
    ),
    Deliberate("basic-stats-flag", ".*partition.*|get_part_specs_by_filter", _ACCURACY, _only_basic_flag),
    Deliberate("column-stats-flag", "get_table_req|get_partitions", _ACCURACY, _only_column_flags, lasts=True),
    Deliberate(
        "merge-result",
        "set_aggr_stats_for",
        "",
        lambda d: d.sent("'needMerge': True") and (d.hive, d.skep) == (False, True),
    ),
    # Other objects.
    Deliberate(
        "function-resources", "get_(all_)?functions?", r".*\.resourceUris.*", lambda d: d.wrote("alter_function")
    ),
    Deliberate("self-reference", "add_foreign_key", OUTCOME, lambda d: d.hive_said(r'"existingTable\w+" is null')),
    Deliberate(
        "constraint-on-nothing",
        "add_(default|check)_constraint|create_table_(req|with_constraints)",
        OUTCOME,
        lambda d: d.hive == "success" and d.skep_said("column not found: missing"),
    ),
    Deliberate(
        "renamed-column-constraints",
        _READING_CONSTRAINTS,
        r"\..*(Constraints|Keys)",
        lambda d: "'renamed" in repr(d.skep) and len(d.hive) < len(d.skep),
        lasts=True,
    ),
    Deliberate(
        "same-named-constraints", _READING_CONSTRAINTS, r"\..*(Constraints|Keys)", _dropped_with_namesake, lasts=True
    ),
    Deliberate("same-named-constraints", "add_.*_(key|constraint)", OUTCOME, _named_like_a_reference),
    Deliberate(
        "orphan-foreign-keys",
        _READING_CONSTRAINTS,
        r".*\.foreignKeys",
        lambda d: d.hive == [each for each in d.skep if "pk_name" in each],
    ),
    Deliberate(
        "global-role-grants",
        "get_privilege_set",
        r"\.rolePrivileges",
        lambda d: d.sent("GLOBAL") and d.hive == ABSENT and all(d.skep.values()),
    ),
    Deliberate(
        "grant-on-nothing",
        "grant_(revoke_)?privileges",
        OUTCOME,
        lambda d: d.hive == "success" and d.skep_said("not found"),
    ),
    Deliberate(
        "grant-on-nothing",
        "get_privilege_set",
        OUTCOME,
        lambda d: d.hive_said("table not found") and d.skep == "success",
    ),
]


def explain(difference: Difference) -> Deliberate | None:
    for entry in DELIBERATE:
        in_scope = re.fullmatch(entry.methods, difference.method) and re.fullmatch(entry.where, difference.where)
        if in_scope and entry.holds(difference):
            return entry
    return None
