"""The REST port's own routes, namespaces, and paging."""

import re

import pytest
from pyiceberg.exceptions import BadRequestError

from harness.rest_api import SCHEMA, Api, done, ok, path_of, refused


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


def test_every_advertised_endpoint_is_routed_under_both_roots(api):
    config = ok(api.send("GET", "config?warehouse=any"))
    assert (config["defaults"], config["overrides"], config["idempotency-key-lifetime"]) == ({}, {}, "PT1800S")
    assert len(set(config["endpoints"])) == 25
    assert "HEAD /v1/{prefix}/namespaces/{namespace}/views/{view}" in config["endpoints"]
    for endpoint in config["endpoints"]:
        method, path = endpoint.split(" ")
        path = re.sub(r"\{\w+\}", "absent", path.replace("/{prefix}", ""))
        for root in ("", "/iceberg"):
            response = api.send(method, root + path)
            assert response.status_code in (200, 400, 404), endpoint
            assert "No route" not in response.text, endpoint


def test_other_routes_are_refused(api):
    refused(api.send("GET", f"{api.table('t')}/credentials"), 404, "NotFoundException")
    refused(api.send("PUT", "namespaces"), 405)
    refused(api.send("GET", "namespaces/%ff"), 400)


def test_health_and_metrics(api):
    assert ok(api.send("GET", "/health/live")) == {"status": "live"}
    assert ok(api.send("GET", "/health/ready")) == {"status": "ready"}

    def misses():
        counter = r'skep_rest_request_duration_seconds_count\{operation="load_view",status="404"\} (\d+)'
        return sum(map(int, re.findall(counter, api.send("GET", "/metrics").text)))

    before = misses()
    api.send("GET", api.view("absent"))
    assert misses() == before + 1


def test_a_namespace_from_creation_to_drop(api):
    new = {"namespace": ["Sales"], "properties": {"a": "1", "b": "2"}}
    assert ok(api.send("POST", "namespaces", new))["properties"]["a"] == "1"
    refused(api.send("POST", "namespaces", {"namespace": ["sales"]}), 409, "AlreadyExistsException")
    done(api.send("HEAD", "namespaces/SALES"))
    assert ["sales"] in ok(api.send("GET", "namespaces"))["namespaces"]

    changes = {"removals": ["a", "z"], "updates": {"c": "3"}}
    assert ok(api.send("POST", "namespaces/sales/properties", changes)) == {
        "updated": ["c"],
        "removed": ["a"],
        "missing": ["z"],
    }
    properties = ok(api.send("GET", "namespaces/sales"))["properties"]
    assert [properties.get(key) for key in "abc"] == [None, "2", "3"]
    assert path_of(properties["location"]) == api.server.warehouse / "sales.db"

    done(api.send("DELETE", "namespaces/sales"))
    assert api.send("HEAD", "namespaces/sales").status_code == 404
    for method, tail in [("GET", ""), ("DELETE", ""), ("POST", "/properties"), ("GET", "/tables"), ("GET", "/views")]:
        message = refused(api.send(method, f"namespaces/sales{tail}", {}), 404, "NoSuchNamespaceException")
        assert message == "Namespace does not exist: sales"


def test_properties_are_the_fields_of_a_hive_database(api, hive, tmp_path):
    properties = {
        "location": f"file:{tmp_path}/chosen",
        "comment": "a remark",
        "hive.metastore.database.owner": "analysts",
        "hive.metastore.database.owner-type": "GROUP",
        "other": "x",
    }
    ok(api.send("POST", "namespaces", {"namespace": ["fields"], "properties": properties}))
    assert ok(api.send("GET", "namespaces/fields"))["properties"] == properties
    with hive._client as client:
        database = client.get_database("fields")
    assert (database.locationUri, database.description) == (properties["location"], "a remark")
    assert (database.ownerName, database.ownerType, database.parameters) == ("analysts", 3, {"other": "x"})
    assert Api(api.server, "fields").create("t")["metadata"]["location"] == f"file:{tmp_path}/chosen/t"


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"removals": ["k"], "updates": {"k": "v"}}, 422),
        ({"removals": ["location"]}, 400),
        ({"updates": {"location": "relative"}}, 400),
        ({"updates": {"hive.metastore.database.owner-type": "ROBOT"}}, 400),
    ],
)
def test_bad_property_changes_change_nothing(api, changes, status):
    before = ok(api.send("GET", api.base))
    refused(api.send("POST", f"{api.base}/properties", changes), status)
    assert ok(api.send("GET", api.base)) == before


@pytest.mark.parametrize("create", [Api.create, Api.create_view])
def test_a_namespace_with_content_is_not_dropped(api, create):
    create(api, "t")
    assert "is not empty" in refused(api.send("DELETE", api.base), 409, "NamespaceNotEmptyException")


def test_a_nested_namespace_is_refused_and_never_found(api, rest, namespace):
    with pytest.raises(BadRequestError, match="exactly one level"):
        rest.create_namespace((namespace, "b"))
    assert rest.list_namespaces(namespace) == []
    nested = f"namespaces/{namespace}%1Fb"
    assert refused(api.send("GET", f"{nested}/tables"), 404) == f"Namespace does not exist: {namespace}.b"
    refused(api.send("POST", f"{nested}/tables", {"name": "t", "schema": SCHEMA}), 404, "NoSuchNamespaceException")
    refused(api.send("GET", f"namespaces?parent={namespace}%1Fb"), 404, "NoSuchNamespaceException")
    # This is how Java first asks for a metadata table.
    refused(api.send("GET", f"{nested}/tables/files"), 404, "NoSuchTableException")


@pytest.mark.parametrize("levels", [[], [""], [".."], ["a\x1fb"], ["a\0b"], ["x" * 1000]])
def test_unusable_namespace_names_are_refused(api, levels):
    refused(api.send("POST", "namespaces", {"namespace": levels}), 400)


def pages(api, path, member, size):
    token = ""
    for _ in range(100):
        page = ok(api.send("GET", f"{path}?pageSize={size}&pageToken={token}"))
        yield page[member]
        if (token := page["next-page-token"]) is None:
            return
    pytest.fail("the pages never end")


def test_pages_hold_one_kind_in_order(api):
    for name in ("a", "c c", "e+", "g"):
        api.create(name)
        api.create_view(f"{name}v")

    def names(kind, size):
        return [[item["name"] for item in page] for page in pages(api, f"{api.base}/{kind}", "identifiers", size)]

    assert names("tables", 3) == [["a", "c c", "e+"], ["g"]]
    assert names("views", 2) == [["av", "c cv"], ["e+v", "gv"]]
    whole = ok(api.send("GET", f"{api.base}/tables?pageSize=1"))
    assert (len(whole["identifiers"]), whole["next-page-token"]) == (4, None)
    namespaces = [name for page in pages(api, "namespaces", "namespaces", 1) for name in page]
    assert namespaces == sorted(namespaces) == ok(api.send("GET", "namespaces?parent="))["namespaces"]


def test_a_drop_between_pages_hides_no_other_table(api):
    for name in "abcd":
        api.create(name)
    listing = pages(api, f"{api.base}/tables", "identifiers", 2)
    next(listing)
    for name in "ab":
        done(api.send("DELETE", api.table(name)))
    assert next(listing) == [api.identifier("c"), api.identifier("d")]


@pytest.mark.parametrize("query", ["pageToken=&pageSize=0", "pageToken=&pageSize=x", "pageToken=!", "pageToken=AA"])
def test_bad_paging_is_refused(api, query):
    refused(api.send("GET", f"{api.base}/tables?{query}"), 400)
