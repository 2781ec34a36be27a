"""Grants belong to an object and a principal, not to their names."""

import pytest

from harness.hive import refused
from harness.hive_tables import partitioned

pytest_plugins = ["harness.hive_fixtures"]


def objects(db, name="t", value="1"):
    named = {"dbName": db, "objectName": name}
    return [
        {"objectType": "TABLE", **named},
        {"objectType": "COLUMN", **named, "columnName": "a"},
        {"objectType": "PARTITION", **named, "partValues": [value]},
    ]


def grant(target, principal="ann", kind="USER"):
    details = {"privilege": "SELECT", "grantor": "boss", "grantorType": "USER", "grantOption": False}
    return {"hiveObject": target, "principalName": principal, "principalType": kind, "grantInfo": details}


def held(client, targets, principal="ann", kind="USER"):
    return [len(client.list_privileges(principal, kind, target)) for target in targets]


def create(client, db):
    client.create_table(partitioned(db, "t", "n int"))
    client.append_partition(db, "t", ["1"])


@pytest.fixture
def granted(client, db):
    create(client, db)
    client.grant_privileges({"privileges": [grant(each) for each in objects(db)]})


def test_grants_follow_a_renamed_table(client, db, granted):
    client.create_database({"name": f"{db}_2"})
    client.alter_table(db, "t", {**client.get_table(db, "t"), "dbName": f"{db}_2", "tableName": "u"})
    create(client, db)
    assert held(client, objects(f"{db}_2", "u")) == [1, 1, 1]
    assert held(client, objects(db)) == [0, 0, 0]


def test_grants_follow_a_renamed_partition(client, db, granted):
    client.rename_partition(db, "t", ["1"], {**client.get_partition(db, "t", ["1"]), "values": ["2"]})
    client.append_partition(db, "t", ["1"])
    assert held(client, objects(db, value="2")) == [1, 1, 1]
    assert held(client, objects(db)) == [1, 1, 0]


def test_grants_end_with_their_object(client, db, granted):
    everything = [{"objectType": "DATABASE", "dbName": db}, *objects(db)]
    client.grant_privileges({"privileges": [grant(everything[0])]})
    client.drop_partition(db, "t", ["1"], True)
    client.append_partition(db, "t", ["1"])
    assert held(client, everything) == [1, 1, 1, 0]
    client.drop_table(db, "t", True)
    create(client, db)
    assert held(client, everything) == [1, 0, 0, 0]
    client.drop_database(db, True, True)
    client.create_database({"name": db})
    create(client, db)
    assert held(client, everything) == [0, 0, 0, 0]


def test_grants_and_members_end_with_their_role(client, db, granted):
    role, targets = f"role_{db}", objects(db)
    client.create_role({"roleName": role})
    client.grant_role(role, "bob", "USER", "boss", "USER", False)
    client.grant_privileges({"privileges": [grant(each, role, "ROLE") for each in targets]})
    assert client.get_privilege_set(targets[0], "bob", []).rolePrivileges[role]
    client.drop_role(role)
    client.create_role({"roleName": role})
    assert held(client, targets, role, "ROLE") == [0, 0, 0]
    assert [each.roleName for each in client.list_roles("bob", "USER")] == ["public"]


def test_a_refused_bag_grants_and_revokes_nothing(client, db, granted):
    target = objects(db)[0]
    for bad in (grant(target), grant(target, "missing", "ROLE"), grant(objects(db, "missing")[0])):
        with refused("Meta"):
            client.grant_privileges({"privileges": [grant(target, "bob"), bad]})
    with refused("Meta"):
        client.revoke_privileges({"privileges": [grant(target), grant(target, "bob")]})
    assert (held(client, [target]), held(client, [target], "bob")) == ([1], [0])


def test_a_table_keeps_the_grants_that_it_is_created_with(client, db):
    """Trino gives the owner's so."""
    given = {"userPrivileges": {"ann": [grant(None)["grantInfo"]]}}
    client.create_table(partitioned(db, "t", "n int", privileges=given))
    assert held(client, objects(db)[:1]) == [1]
