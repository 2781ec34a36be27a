"""Catalogs, databases, data connectors and functions."""

from differential.episode import Episode, Step
from harness.hive import Fields


def _owner(e: Episode) -> Fields:
    return {"ownerName": e.pick(["ann", "bob"]), "ownerType": e.pick(["USER", "ROLE", "GROUP"])}


def _spare(e: Episode, stem: str) -> str:
    """One of a few names that no table depends on."""
    return e.any_case(e.tag + stem + e.pick("11112"))


def create_catalog(e: Episode, name: str | None = None) -> None:
    name = name or ("bad\\name" if e.slip() else _spare(e, "cat"))
    catalog = {"name": name, "description": e.maybe("about"), "locationUri": None if e.slip() else e.elsewhere()}
    e.call("create_catalog", {"catalog": catalog})
    e.call("get_catalog", {"name": name})


def change_catalog(e: Episode) -> None:
    name = _spare(e, "cat")
    changed = {"name": name, "description": e.maybe("new"), "locationUri": e.elsewhere()}
    e.one_of(alter_catalog=[{"name": name, "newCat": changed}], drop_catalog=[{"name": "hive" if e.slip() else name}])
    e.one_of(get_catalog=[{"name": name}], get_catalogs=[], get_databases=[f"@{name}#"])


def create_database(e: Episode, name: str | None = None) -> None:
    name = name or (e.pick(["bad\\name", ""]) if e.slip() else _spare(e, "db"))
    location = e.maybe(e.elsewhere(), 0.03 if name in e.databases else 0.5)
    fields = {"description": e.maybe("about"), "locationUri": location, **_owner(e)}
    fields |= {"parameters": e.maybe(e.parameters()), "catalogName": "missing" if e.slip() else e.catalog}
    e.one_of(create_database=[{"name": name, **fields}], create_database_req=[{"databaseName": name, **fields}])
    _read_database(e, name)


def _read_database(e: Episode, name: str) -> None:
    e.one_of(get_database=[e.prefixed(name)], get_database_req=[{"name": name, "catalogName": e.catalog or "hive"}])


def alter_database(e: Episode) -> None:
    name = e.database() if e.chance(0.5) else _spare(e, "db")
    if row := e.call("get_database", e.prefixed(name)):
        change = e.pick([{"description": "new"}, {"parameters": e.parameters()}, _owner(e)])
        row |= {"locationUri": e.elsewhere()} if name.lower() not in e.databases else change
    row = row or {"name": name, "catalogName": e.catalog}
    e.one_of(alter_database=[e.prefixed(name), row], alter_database_req=[{"oldDbName": e.prefixed(name), "newDb": row}])
    _read_database(e, name)


def drop_database(e: Episode, name: str | None = None) -> None:
    cascade = name is not None
    name = name or (e.database() if e.tables and e.slip(0.3) else _spare(e, "db"))
    if not cascade and name.lower() in e.databases and not any(key[0] == name.lower() for key in e.tables):
        return
    request = {"name": name, "catalogName": e.catalog or "hive", "ignoreUnknownDb": False, "cascade": cascade}
    delete = e.chance(0.8)
    e.one_of(drop_database=[e.prefixed(name), delete, cascade], drop_database_req=[{**request, "deleteData": delete}])
    pattern = e.pick(["*", e.tag + "*", "*a|*B", "*db."])
    e.one_of(get_all_databases=[], get_databases=[e.prefixed(pattern)])


def connector(e: Episode) -> None:
    name = _spare(e, "link")
    row: Fields = {"name": name, "type": "postgres", "url": e.fresh("jdbc:example:"), "description": e.maybe("about")}
    row |= {"parameters": e.maybe(e.parameters()), **_owner(e)}
    if e.chance(0.4):
        e.call("create_dataconnector_req", {"connector": {**row, "name": "bad\\name" if e.slip() else name}})
    else:
        e.one_of(
            alter_dataconnector_req=[{"connectorName": name, "newConnector": row}],
            drop_dataconnector_req=[{"connectorName": name, "ifNotExists": e.chance(0.3), "checkReferences": True}],
        )
    e.call("get_dataconnector_req", {"connectorName": name})
    if e.chance(0.3):
        e.call("get_dataconnectors")


def _function(e: Episode, database: str, name: str) -> Fields:
    kinds = e.some(["JAR", "FILE", "ARCHIVE"])
    resources = e.maybe([{"resourceType": kind, "uri": e.fresh("file:/lib/udf")} for kind in kinds])
    row: Fields = {
        "catName": e.catalog,
        "dbName": database,
        "functionName": name,
        "className": e.fresh("org.example.Udf"),
    }
    row |= {"functionType": "JAVA", "createTime": 7, "resourceUris": resources, **_owner(e)}
    return {**row, e.pick(["className", "functionType", "ownerType"]): None} if e.slip() else row


def function(e: Episode) -> None:
    database = e.databases[0] if e.chance(0.7) else e.database()
    name, other = (e.any_case(e.pick(["f1", "f1", "g_2"])) for _ in range(2))
    if e.chance(0.5):
        e.call("create_function", _function(e, database, "bad\\name" if e.slip() else name))
    else:
        changed = _function(e, e.database() if e.chance(0.2) else database, other)
        e.one_of(alter_function=[e.prefixed(database), name, changed], drop_function=[e.prefixed(database), name])
    e.call("get_function", e.prefixed(database), name)
    e.one_of(get_all_functions=[], get_functions=[e.prefixed(database), e.pick(["*", "F*", "f1|g*", "x", None])])


STEPS: dict[Step, int] = {
    create_catalog: 3,
    change_catalog: 4,
    create_database: 2,
    alter_database: 2,
    drop_database: 2,
    connector: 5,
    function: 6,
}
