"""What is particular to S3 and other object stores: markers, batches, copies, encryption, roles and lost replies."""

import base64
import hmac
import json
import random
import threading
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from pyarrow import fs

from harness import azurite, rest_api
from harness.azurite import Azurite
from harness.gcs import Gcs
from harness.hive import external, refused, table
from harness.hive_tables import partition, partitioned
from harness.http_mock import Answer, HttpMock, forward
from harness.lake import lake_in
from harness.minio import ACCESS_KEY, REGION, SECRET_KEY, Minio
from harness.rest_api import Api
from harness.thrift import Client

KMS_KEY = "skep-key"
ROLE = "arn:aws:iam::123456789012:role/skep"
ON_AZURE = pytest.param("azure", marks=pytest.mark.storage)
ON_GCS = pytest.param("gcs", marks=pytest.mark.storage)
on_each_store = pytest.mark.parametrize("store", ["s3", ON_AZURE, ON_GCS], indirect=True)


@pytest.fixture(scope="module")
def servers():
    """Starts each kind of store when it is first asked for."""
    key = base64.b64encode(bytes(32)).decode()
    kinds = {"s3": lambda: Minio({"MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{key}"}), "azure": Azurite, "gcs": Gcs}
    started = {}
    with ExitStack() as stack:
        yield lambda kind: started.get(kind) or started.setdefault(kind, stack.enter_context(kinds[kind]()))


@pytest.fixture
def store(servers, request):
    return servers(getattr(request, "param", "s3"))


@pytest.fixture
def proxy(store):
    with HttpMock(lambda request: forward(request, store.port)) as mock:
        yield mock


@pytest.fixture
def start(store, proxy, tmp_path):
    """Starts a server that reaches a new bucket through the proxy."""

    @contextmanager
    def started(settings=None):
        endpoint = {key: value for key, value in store.settings(proxy.port).items() if key.endswith(".endpoint")}
        with lake_in(store, tmp_path, endpoint | (settings or {})) as lake, Client(lake.skep.thrift_port) as client:
            yield lake, client

    return started


def rename(client, name, new_name):
    client.alter_table("default", name, {**client.get_table("default", name), "tableName": new_name})


def is_write(request):
    return request.method == "PUT" or request.path.startswith("/upload/")


def test_aws_own_client_sees_directories_and_skep_sees_its(start, store):
    keys = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY, "region": REGION}
    s3 = fs.S3FileSystem(**keys, endpoint_override=store.endpoint())
    with start() as (lake, client):
        client.create_table(partitioned("default", "t", "p string"))
        client.add_partitions([partition("default", "t", "10:00 é+")])
        found = s3.get_file_info(fs.FileSelector(f"{lake.bucket}/warehouse/t", recursive=True))
        assert [(entry.base_name, entry.type) for entry in found] == [("p=10%3A00 é+", fs.FileType.Directory)]
        s3.create_dir(f"{lake.bucket}/warehouse/t/p=2/inner")
        client.drop_table("default", "t", True)
        assert s3.get_file_info(f"{lake.bucket}/warehouse/t").type == fs.FileType.NotFound
        assert s3.get_file_info(f"{lake.bucket}/warehouse").type == fs.FileType.Directory


def test_the_target_of_a_mount_is_never_deleted(start):
    with start({"storage.mounts": '{"viewfs://cluster/data" = "ROOT/data"}'}) as (lake, client):
        lake.put(f"{lake.root}/data/file")
        client.create_table(table("default", "t", "viewfs://cluster/data"))
        client.drop_table("default", "t", True)
        assert lake.files(f"{lake.root}/data") == ["file"]


def test_markers_of_emr_are_directories(start, store):
    with start() as (lake, client):
        for key in ("x/t_$folder$", "x/t/p_$folder$", "x/t/kept_$folder$", "x/t2_$folder$"):
            store.put(lake.bucket, key)
        client.create_table(external("default", "kept", f"{lake.root}/x/t/kept"))
        client.create_table(table("default", "t", f"{lake.root}/x/t"))
        assert client.get_table("default", "t").parameters["numFiles"] == "0"
        client.drop_table("default", "t", True)
        assert store.keys(lake.bucket, "x/") == ["x/t/kept_$folder$", "x/t2_$folder$", "x/t_$folder$"]
        client.drop_table("default", "kept", False)
        client.create_table(table("default", "t", f"{lake.root}/x/t"))
        client.drop_table("default", "t", True)
        assert store.keys(lake.bucket, "x/") == ["x/t2_$folder$"]


@pytest.mark.parametrize("store", [ON_GCS], indirect=True)
def test_keys_with_empty_or_dot_segments_neither_break_nor_escape(start, store):
    """MinIO refuses such keys, and the code that reads them is the same for every store."""
    with start() as (lake, client):
        client.create_table(table("default", "t"))
        for key in ("t//a", "t/a", "t/p//b", "t/../victim", "victim"):
            store.put(lake.bucket, f"warehouse/{key}", key.encode())
        rename(client, "t", "u")
        assert lake.files(f"{lake.root}/warehouse") == ["t/../victim", "u//a", "u/a", "u/p//b", "victim"]
        client.create_table(table("default", "t"))
        for name in ("t", "u"):
            client.drop_table("default", name, True)
        assert lake.files(f"{lake.root}/warehouse") == ["t/../victim", "victim"]


@on_each_store
def test_files_are_deleted_in_a_batch_and_directories_from_the_bottom(start, proxy):
    with start() as (lake, client):
        client.create_table(table("default", "t"))
        for name in ("a/", "a/b/", *(f"a/b/{number} é#&" for number in range(20))):
            lake.put(f"{lake.root}/warehouse/t/{name}")
        proxy.requests.clear()
        client.drop_table("default", "t", True)
        assert not lake.is_directory(f"{lake.root}/warehouse/t")
        changes = [request for request in proxy.requests if request.method in ("POST", "DELETE")]
        assert [request.method for request in changes] == ["POST", "DELETE", "DELETE", "DELETE"]
        assert [request.path.rstrip("/")[-1] for request in changes[1:]] == ["b", "a", "t"]


def test_a_refused_key_is_noticed_and_the_rest_is_deleted(start, store):
    allow = {"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"}
    deny = {"Effect": "Deny", "Action": ["s3:DeleteObject", "s3:GetObject"], "Resource": "arn:aws:s3:::*/t/locked"}
    with start(store.limited_to({"Version": "2012-10-17", "Statement": [allow, deny]})) as (lake, client):
        client.create_table(table("default", "t"))
        for name in ("a", "locked", "z"):
            lake.put(f"{lake.root}/warehouse/t/{name}")
        with refused("Meta", "AccessDenied"):
            client.truncate_table("default", "t", None)
        assert lake.files(f"{lake.root}/warehouse/t") == ["locked"]
        assert "AccessDenied" in rest_api.refused(Api(lake.skep).register("u", f"{lake.root}/warehouse/t/locked"), 500)


def test_rights_may_end_at_the_warehouse(start, store):
    files = {"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*/warehouse/*"}
    listing = {"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::*"}
    listing["Condition"] = {"StringLike": {"s3:prefix": "warehouse/*"}}
    with start(store.limited_to({"Version": "2012-10-17", "Statement": [files, listing]})) as (lake, client):
        client.create_table(table("default", "t"))
        lake.put(f"{lake.root}/warehouse/t/file")
        client.drop_table("default", "t", True)
        assert store.keys(lake.bucket) == ["warehouse/"]
        with refused("Meta", "AccessDenied"):
            client.create_table(table("default", "t", f"{lake.root}/elsewhere"))


def test_a_moved_file_keeps_its_own_encryption(start, store):
    with start({"storage.s3.kms_key": KMS_KEY}) as (lake, client):
        file = Api(lake.skep).create("iceberg", location=f"{lake.root}/warehouse/t/inner")["metadata-location"]
        client.drop_table("default", "iceberg", False)
        client.create_table(table("default", "t"))
        del lake.skep.settings["storage.s3.kms_key"]
        with Client(lake.skep.restart().thrift_port) as without_key:
            rename(without_key, "t", "u")
        moved = store.request("HEAD", file.removeprefix("s3a://").replace("/t/", "/u/"))
        assert moved.headers.get("x-amz-server-side-encryption-aws-kms-key-id", "").endswith(KMS_KEY)


@on_each_store
def test_a_missing_bucket_is_no_missing_file_and_no_empty_directory(start, store):
    with start() as (lake, client):
        absent = store.root("absent")
        rest_api.refused(Api(lake.skep).register("t", f"{absent}/v1.metadata.json"), 503)
        with refused("Meta", "404"):
            client.create_table(external("default", "t", f"{absent}/t"))


@on_each_store
@pytest.mark.parametrize("stored", ["ours", "another's"])
def test_a_write_whose_reply_is_lost_succeeds_if_the_file_is_ours(start, store, proxy, stored):
    def lose_reply(request):
        if not is_write(request) or "metadata.json" not in request.target:
            return forward(request, store.port)
        proxy.answer = lambda request: forward(request, store.port)
        if stored == "ours":
            forward(request, store.port)
        else:
            key = request.query.get("name") or request.path.partition(f"{lake.bucket}/")[2]
            store.put(lake.bucket, key, b" " * len(request.body))
        return Answer(0)

    with start() as (lake, _):
        proxy.answer = lose_reply
        response = Api(lake.skep).send("POST", "namespaces/default/tables", {"name": "t", "schema": rest_api.SCHEMA})
        assert sum(is_write(request) and "metadata.json" in request.target for request in proxy.requests) == 2
        if stored == "ours":
            created = rest_api.ok(response)
            assert lake.read_json(created["metadata-location"]) == created["metadata"]
        else:
            assert "the file exists" in rest_api.refused(response, 500)


@pytest.mark.parametrize(("status", "settings"), [(501, {}), (400, {"storage.s3.conditional_writes": "false"})])
def test_a_store_may_lack_conditional_writes_and_batches(start, store, proxy, status, settings):
    def old_store(request):
        is_new = "if-none-match" in request.headers or "delete" in request.query
        return Answer(status) if is_new else forward(request, store.port)

    proxy.answer = old_store
    with start(settings) as (lake, client):
        created = Api(lake.skep).create("iceberg")
        assert lake.read_json(created["metadata-location"]) == created["metadata"]
        client.create_table(table("default", "t"))
        for name in ("a", "b"):
            lake.put(f"{lake.root}/warehouse/t/{name}")
        client.drop_table("default", "t", True)
        assert not lake.is_directory(f"{lake.root}/warehouse/t")


def test_everything_is_encrypted_and_a_large_file_is_copied_in_parts(start, store, proxy):
    with start({"storage.s3.kms_key": KMS_KEY, "storage.s3.copy_part_size": "5MiB"}) as (lake, client):
        Api(lake.skep).create("iceberg")
        client.create_table(table("default", "t"))
        files = {"small +é": b"rows", "large +é": random.Random(1).randbytes((10 << 20) + 1)}
        for name, content in files.items():
            lake.put(f"{lake.root}/warehouse/t/{name}", content)
        rename(client, "t", "u")
        assert all(lake.read(f"{lake.root}/warehouse/u/{name}") == content for name, content in files.items())
        assert sum("partNumber" in request.query for request in proxy.requests) == 3
        keys = store.keys(lake.bucket)
        assert "warehouse/u/" in keys and any(key.endswith(".metadata.json") for key in keys)
        for key in keys:
            headers = store.request("HEAD", f"{lake.bucket}/{key}").headers
            assert headers.get("x-amz-server-side-encryption-aws-kms-key-id", "").endswith(KMS_KEY), key


def test_a_copy_that_fails_after_its_200_loses_nothing(start, store, proxy):
    def fail_copies(request):
        is_copy = "x-amz-copy-source" in request.headers
        return Answer(200, "<Error><Code>InternalError</Code></Error>") if is_copy else forward(request, store.port)

    with start({"storage.retries": 1, "storage.s3.copy_part_size": "5MiB", "hive.trash": "ROOT/trash"}) as (
        lake,
        client,
    ):
        client.create_table(table("default", "t"))
        lake.put(f"{lake.root}/warehouse/t/large", bytes(6 << 20))
        lake.put(f"{lake.root}/warehouse/t/small")
        proxy.answer = fail_copies
        with refused("Meta", "InternalError"):
            rename(client, "t", "u")
        with refused("Meta", "InternalError"):
            client.truncate_table("default", "t", None)
        assert lake.files(f"{lake.root}/warehouse") == ["t/large", "t/small"]
        assert "<Upload>" not in store.request("GET", lake.bucket, {"uploads": ""}).text


@pytest.mark.parametrize("store", [ON_GCS], indirect=True)
def test_google_may_list_and_copy_in_steps(start, store, proxy):
    """The emulator does neither, so the proxy does. Its first page is empty."""

    def in_steps(request):
        if "/rewriteTo/" in request.path and request.query.get("rewriteToken") != "a+b":
            return Answer(200, '{"done": false, "rewriteToken": "a+b"}')
        if "prefix" not in request.query:
            return forward(request, store.port)
        page = int(request.query.get("pageToken", 0))
        whole = replace(request, target=f"{request.path}?{urlencode({'prefix': request.query['prefix']})}")
        items = json.loads(forward(whole, store.port).body).get("items", [])
        more = {"nextPageToken": str(page + 1)} if page < len(items) else {}
        return Answer(200, json.dumps({"kind": "storage#objects", "items": items[max(page - 1, 0) : page], **more}))

    with start() as (lake, client):
        client.create_table(table("default", "t"))
        for name in "abc":
            lake.put(f"{lake.root}/warehouse/t/{name}")
        proxy.answer = in_steps
        rename(client, "t", "u")
        assert lake.files(f"{lake.root}/warehouse") == ["u/a", "u/b", "u/c"]


@pytest.mark.parametrize("store", [ON_AZURE], indirect=True)
@pytest.mark.parametrize("end", ["success", "failed"])
def test_azure_may_finish_a_copy_later(start, store, proxy, end):
    def later(request):
        answer = forward(request, store.port)
        if request.path.endswith("/u/file"):
            answer.headers["x-ms-copy-status"] = end if request.method == "HEAD" else "pending"
        return answer

    with start() as (lake, client):
        client.create_table(table("default", "t"))
        lake.put(f"{lake.root}/warehouse/t/file")
        proxy.answer = later
        with refused("Meta", "failed") if end == "failed" else nullcontext():
            rename(client, "t", "u")
        assert lake.files(f"{lake.root}/warehouse") == ["t/file" if end == "failed" else "u/file"]


def test_a_role_is_assumed_through_a_real_sts(start, store, proxy):
    with start({"storage.s3.role_arn": ROLE, "storage.s3.sts_endpoint": proxy.url}) as (lake, _):
        Api(lake.skep).create("t")
        assume, *others = proxy.requests
        assert assume.form["RoleArn"] == ROLE and len(lake.files(f"{lake.root}/warehouse/t")) == 1
        assert not any(ACCESS_KEY in request.headers["authorization"] for request in others)


@pytest.mark.storage
def test_a_thousand_partitions_get_directories_in_one_call(store, tmp_path):
    with lake_in(store, tmp_path) as lake, Client(lake.skep.thrift_port) as client:
        client.create_table(partitioned("default", "t", "p int"))
        client.add_partitions([partition("default", "t", number) for number in range(1000)])
        assert len(store.keys(lake.bucket, "warehouse/t/p=")) == 1000


def test_many_directories_are_made_side_by_side_within_a_bound(start, store, proxy):
    count, limit, running, seen = 40, 6, set(), []
    together = threading.Barrier(limit, timeout=30)

    def count_writes(request):
        if is_write(request):
            running.add(request.target)
            seen.append(len(running))
            if len(seen) <= limit:
                together.wait()
        answer = forward(request, store.port)
        if is_write(request):
            running.discard(request.target)
        return answer

    with start({"storage.concurrency": limit}) as (lake, client):
        client.create_table(partitioned("default", "t", "p int"))
        proxy.answer = count_writes
        client.add_partitions([partition("default", "t", number) for number in range(count)])
        assert (len(seen), max(seen)) == (count, limit)
        assert len(store.keys(lake.bucket, "warehouse/t/p=")) == count


@pytest.mark.parametrize("store", [ON_AZURE], indirect=True)
def test_a_sas_token_serves_copies_and_deletions(start):
    """Azurite answers 500 to the batch here, so the files are then deleted one by one."""
    grant = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2100-01-01T00:00:00Z", "sip": "", "spr": ""}
    grant["sv"] = "2019-12-12"
    text = "\n".join([azurite.ACCOUNT, *grant.values(), ""])
    grant["sig"] = base64.b64encode(hmac.digest(base64.b64decode(azurite.KEY), text.encode(), "sha256")).decode()
    token = urlencode({name: value for name, value in grant.items() if value})
    with start({"storage.azure.key": "", "storage.azure.sas_token": token}) as (lake, client):
        client.create_table(table("default", "t"))
        for name in ("a #", "b"):
            lake.put(f"{lake.root}/warehouse/t/{name}")
        rename(client, "t", "u")
        assert lake.files(f"{lake.root}/warehouse") == ["u/a #", "u/b"]
