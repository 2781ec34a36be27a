"""Views over REST."""

import pytest

from harness.rest_api import (
    SCHEMA,
    Api,
    done,
    new_view,
    ok,
    path_of,
    read_metadata,
    refused,
    set_properties,
    view_version,
)


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


def test_a_view_from_creation_to_drop(api, rest):
    created = api.create_view("v")
    assert ok(api.send("GET", api.view("v"))) == created
    assert read_metadata(created["metadata-location"]) == created["metadata"]
    assert rest.view_exists((api.namespace, "v"))

    replacement = {
        "requirements": [{"type": "assert-view-uuid", "uuid": created["metadata"]["view-uuid"]}],
        "updates": [
            {"action": "add-view-version", "view-version": view_version(("spark", "select 2"))},
            {"action": "set-current-view-version", "view-version-id": -1},
        ],
    }
    replaced = ok(api.send("POST", api.view("v"), replacement))
    assert replaced["metadata"]["current-version-id"] == 2
    assert rest.load_view((api.namespace, "v")).metadata.current_version_id == 2

    done(api.rename("v", "w", "views"))
    assert rest.list_views(api.namespace) == [(api.namespace, "w")]
    done(api.send("DELETE", api.view("w")))
    assert path_of(replaced["metadata-location"]).exists()
    for method in ("GET", "DELETE"):
        message = refused(api.send(method, api.view("w")), 404, "NoSuchViewException")
        assert message == f"View does not exist: {api.namespace}.w"

    registration = {"name": "x", "metadata-location": replaced["metadata-location"]}
    assert ok(api.send("POST", f"{api.base}/register-view", registration)) == replaced
    refused(api.send("POST", f"{api.base}/register-view", registration | {"overwrite": True}), 409)


def test_a_commit_for_another_view_fails(api):
    created = api.create_view("v")
    other = {"type": "assert-view-uuid", "uuid": api.create_view("other")["metadata"]["view-uuid"]}
    commit = {"requirements": [other], "updates": [set_properties({"k": "v"})]}
    refused(api.send("POST", api.view("v"), commit), 409, "CommitFailedException")
    assert ok(api.send("GET", api.view("v"))) == created


def test_two_queries_of_one_dialect_are_an_illegal_argument(api):
    version = view_version(("trino", "select 1"), ("trino", "select 2"))
    api.create_view("v")
    for response in [
        api.send("POST", f"{api.base}/views", new_view("w") | {"view-version": version}),
        api.send("POST", api.view("v"), {"updates": [{"action": "add-view-version", "view-version": version}]}),
    ]:
        assert "Cannot add multiple queries for dialect trino" in refused(response, 400, "IllegalArgumentException")


def test_tables_and_views_share_names_but_not_routes(api):
    api.create("t")
    api.create_view("v")
    assert (api.names("tables"), api.names("views")) == (["t"], ["v"])
    nothing = {"requirements": [], "updates": []}
    for method in ("GET", "POST", "DELETE"):
        refused(api.send(method, api.table("v"), nothing), 404, "NoSuchTableException")
        refused(api.send(method, api.view("t"), nothing), 404, "NoSuchViewException")
    refused(api.rename("v", "x", "tables"), 404, "NoSuchTableException")
    refused(api.rename("t", "x", "views"), 404, "NoSuchViewException")

    as_table = api.send("POST", f"{api.base}/tables", {"name": "v", "schema": SCHEMA})
    assert refused(as_table, 409) == f"View with same name already exists: {api.namespace}.v"
    as_view = api.send("POST", f"{api.base}/views", new_view("t"))
    assert refused(as_view, 409) == f"Table with same name already exists: {api.namespace}.t"
    assert refused(api.rename("t", "v"), 409).endswith("View already exists")
