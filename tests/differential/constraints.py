"""The six kinds of constraint."""

from differential.episode import Episode, Step, Target
from differential.tables import new_table
from harness.hive import Fields

# Each kind's method, its request's field, and its field when a table is created.
_KINDS = {
    "primary": ("add_primary_key", "primaryKeyCols", "primaryKeys"),
    "foreign": ("add_foreign_key", "foreignKeyCols", "foreignKeys"),
    "unique": ("add_unique_constraint", "uniqueConstraintCols", "uniqueConstraints"),
    "not_null": ("add_not_null_constraint", "notNullConstraintCols", "notNullConstraints"),
    "default": ("add_default_constraint", "defaultConstraintCols", "defaultConstraints"),
    "check": ("add_check_constraint", "checkConstraintCols", "checkConstraints"),
}


def _request(table: Target) -> Fields:
    return table.request("tbl_name", "db_name")


def _foreign_key(e: Episode, table: Target, name: str, common: Fields) -> list[Fields]:
    """Refers to a primary key, if the chosen parent has one, from columns of the same types, if there are any."""
    parent = e.table(lambda each: each.row is not table.row)
    if e.chance(0.7):
        key = {"table_db": parent.database, "table_name": parent.name, "column_name": "id", "key_seq": 1}
        e.call("add_primary_key", {"primaryKeyCols": [key | common | {"pk_name": e.fresh(e.tag + "key")}]})
    keys = (e.call("get_primary_keys", _request(parent)) or {}).get("primaryKeys")
    referred = [each["column_name"] for each in sorted(keys or [], key=lambda each: each["key_seq"])]
    types = {each["name"]: each["type"] for each in parent.columns + parent.keys}
    rows = []
    for position, column in enumerate(referred or [parent.columns[0]["name"]], 1):
        alike = [each for each in table.columns if each["type"] == types.get(column)]
        row = {"pktable_db": parent.database, "pktable_name": parent.name, "pkcolumn_name": column}
        row |= {"fktable_db": table.database, "fktable_name": table.name}
        row |= {"fkcolumn_name": e.pick(alike or table.columns)["name"], "key_seq": position, "fk_name": name}
        rows.append(row | {"update_rule": 0, "delete_rule": 1} | common)
    return rows


def _rows(e: Episode, table: Target, kind: str) -> list[Fields]:
    name = e.any_case(e.tag + ("c1" if e.slip() else e.fresh("c")))
    common = {
        "catName": table.catalog,
        **{flag: e.chance(0.5) for flag in ("enable_cstr", "validate_cstr", "rely_cstr")},
    }
    if kind == "foreign":
        return _foreign_key(e, table, name, common)
    common |= {"table_db": table.database, "table_name": table.name}
    first = e.pick(table.keys) if table.keys and e.chance(0.1) else e.column(table)
    if kind in ("primary", "unique"):
        second = e.column(table)
        both = [first, second] if e.chance(0.3) and first["name"].lower() != second["name"].lower() else [first]
        common["pk_name" if kind == "primary" else "uk_name"] = name
        return [common | {"column_name": each["name"], "key_seq": number} for number, each in enumerate(both, 1)]
    own = {
        "not_null": {"nn_name": name},
        "default": {"dc_name": name, "default_value": "'x'"},
        "check": {"dc_name": name, "check_expression": "1 > 0"},
    }
    return [common | {"column_name": first["name"]} | own[kind]]


def _read_all(e: Episode, table: Target) -> Fields:
    reply = e.call("get_all_table_constraints", table.request())
    return dict(reply["allTableConstraints"]) if reply else {}


def add(e: Episode) -> None:
    table, kind = e.table(), e.pick([*_KINDS, "primary", "foreign", "foreign"])
    method, field, _ = _KINDS[kind]
    e.call(method, {field: _rows(e, table, kind)})
    _read_all(e, table)


def create_with(e: Episode) -> None:
    row = new_table(e, e.chance(0.3))
    table, kinds = Target(e.catalog, row["dbName"], row["tableName"], row), e.some(list(_KINDS))
    lists = {field: _rows(e, table, kind) if kind in kinds else [] for kind, (_, _, field) in _KINDS.items()}
    e.one_of(create_table_with_constraints=[row, *lists.values()], create_table_req=[{"table": row, **lists}])
    e.look_again(table)
    _read_all(e, table)


def drop(e: Episode) -> None:
    table = e.table()
    rows = [row for rows in _read_all(e, table).values() for row in rows]
    names = {
        row.get("fk_name") or row.get("uk_name") or row.get("nn_name") or row.get("dc_name") or row["pk_name"]
        for row in rows
    }
    name = e.any_case(e.pick(sorted(names))) if names and not e.slip() else "missing"
    e.call("drop_constraint", {**table.request("tablename", "dbname"), "constraintname": name})
    _read_all(e, table)


def read(e: Episode) -> None:
    table = e.table()
    side = e.pick(["parent", "foreign"])
    e.one_of(
        get_primary_keys=[_request(table)],
        get_foreign_keys=[table.request(f"{side}_tbl_name", f"{side}_db_name")],
        get_unique_constraints=[_request(table)],
        get_not_null_constraints=[_request(table)],
        get_default_constraints=[_request(table)],
        get_check_constraints=[_request(table)],
    )


STEPS: dict[Step, int] = {add: 10, create_with: 2, drop: 2, read: 8}
