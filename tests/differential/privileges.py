"""Roles and grants."""

from differential.episode import Episode, Step
from harness.hive import Fields


def _role(e: Episode) -> str:
    return e.tag + ("missing" if e.slip() else e.pick(["readers", "writers"]))


def _principal(e: Episode) -> tuple[str, str]:
    return e.pick([(e.tag + "ann", "USER"), (e.tag + "ann", "USER"), (e.tag + "staff", "GROUP"), (_role(e), "ROLE")])


def _object(e: Episode) -> Fields:
    table = e.table(lambda each: each is next(iter(e.tables.values())))
    database = {"catName": e.catalog, "dbName": table.database}
    named = {**database, "objectName": table.name}
    choices: list[Fields] = [{"objectType": "GLOBAL"}, {"objectType": "DATABASE", **database}]
    choices += [{"objectType": "TABLE", **named}] * 3
    choices.append({"objectType": "COLUMN", **named, "columnName": table.columns[0]["name"]})
    if table.partitions:
        choices.append({"objectType": "PARTITION", **named, "partValues": table.partitions[0]["values"]})
    return e.pick(choices)


def create_role(e: Episode) -> None:
    e.call("create_role", {"roleName": e.pick(["public", "admin"]) if e.slip() else _role(e), "ownerName": "ann"})


def drop_role(e: Episode) -> None:
    e.call("drop_role", e.pick(["public", "admin"]) if e.slip() else _role(e))
    e.call("get_role_names")


def change_members(e: Episode) -> None:
    role, (name, kind), option = _role(e), _principal(e), e.chance(0.4)
    request = {"roleName": role, "principalName": name, "principalType": kind, "grantOption": option}
    if e.chance(0.6):
        request |= {"requestType": "GRANT", "grantor": "boss", "grantorType": "USER"}
        e.one_of(grant_role=[role, name, kind, "boss", "USER", option], grant_revoke_role=[request])
    else:
        e.one_of(revoke_role=[role, name, kind], grant_revoke_role=[{**request, "requestType": "REVOKE"}])
    e.call("get_principals_in_role", {"roleName": role})


def read_roles(e: Episode) -> None:
    name, kind = _principal(e)
    e.one_of(list_roles=[name, kind], get_role_grants_for_principal=[{"principal_name": name, "principal_type": kind}])


def change_grants(e: Episode) -> None:
    target, (name, kind) = _object(e), _principal(e)
    grant = {"grantor": "boss", "grantorType": "USER", "grantOption": e.chance(0.5), "createTime": 0}
    common = {"hiveObject": target, "principalName": name, "principalType": kind}
    bag = {
        "privileges": [common | {"grantInfo": {"privilege": each, **grant}} for each in e.some(["SELECT", "INSERT"])]
    }
    if e.chance(0.6):
        e.one_of(grant_privileges=[bag], grant_revoke_privileges=[{"requestType": "GRANT", "privileges": bag}])
    else:
        request = {"requestType": "REVOKE", "privileges": bag, "revokeGrantOption": e.maybe(e.chance(0.5))}
        e.one_of(revoke_privileges=[bag], grant_revoke_privileges=[request])
    e.call("list_privileges", name, kind, target)


def read_grants(e: Episode) -> None:
    target, principal = _object(e), _principal(e) if e.chance(0.7) else (None, None)
    e.one_of(list_privileges=[*principal, target], get_privilege_set=[target, e.tag + "ann", [e.tag + "staff"]])


STEPS: dict[Step, int] = {
    create_role: 3,
    drop_role: 1,
    change_members: 6,
    read_roles: 3,
    change_grants: 9,
    read_grants: 6,
}
