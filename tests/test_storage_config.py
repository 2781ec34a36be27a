"""Which stores are served, where credentials come from, and what odd replies do. Every cloud here is a mock."""

import base64
import itertools
import json
import os
import re
import ssl
import subprocess
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from harness import rest_api
from harness.hive import eventually, external, refused, table
from harness.http_mock import Answer, HttpMock
from harness.rest_api import Api
from harness.server import Skep, default_binary
from harness.system import LOOPBACK, program, run
from harness.thrift import Client

SECRET = "hunter2"
KEYS = {"storage.s3.access_key_id": "own", "storage.s3.secret_access_key": SECRET}
AZURE = "abfss://container@account.dfs.core.windows.net"
AZURE_KEY = base64.b64encode(SECRET.encode()).decode()

_numbers = itertools.count(1)


def empty_store(request):
    """Answers as an empty bucket of any of the three clouds."""
    if request.query.get("list-type"):
        return Answer(200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
    if request.query.get("comp") == "list":
        return Answer(200, "<EnumerationResults><Blobs/></EnumerationResults>")
    if request.method == "GET" and request.path.endswith("/o"):
        return Answer(200, '{"kind": "storage#objects"}')
    return Answer(404, "<Error><Code>NoSuchKey</Code></Error>") if request.method in ("GET", "HEAD") else Answer()


class Issuer(HttpMock):
    """Stands for every service that hands out credentials. Each that it issues is named after the way it was asked."""

    def __init__(self):
        super().__init__(self.issue)
        self.life = timedelta(hours=1)

    def aws(self, name):
        end = (datetime.now(UTC) + self.life).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return {"AccessKeyId": name, "SecretAccessKey": SECRET, "Token": f"{name}-token", "Expiration": end}

    def issue(self, request):
        if action := request.form.get("Action"):
            issued = self.aws(f"{request.form['RoleArn']}{len(self.requests)}")
            issued["SessionToken"] = issued.pop("Token")
            fields = "".join(f"<{name}>{value}</{name}>" for name, value in issued.items())
            result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
            return Answer(200, f"<{action}Response>{result}</{action}Response>")
        if request.path.endswith(("/api/token", "/security-credentials/")):
            return Answer(200, "instance")
        if (name := request.path.rpartition("/")[2]) in ("instance", "container"):
            return Answer(200, json.dumps(self.aws(name)))
        token = {"access_token": request.path.split("/")[1], "expires_in": 3600, "expires_on": "4000000000"}
        return Answer(200, json.dumps(token))


@pytest.fixture(autouse=True)
def issuer(monkeypatch, tmp_path):
    """Hides the machine's own credentials, and points every metadata service at the mock."""
    for name in os.environ.copy():
        if name.upper().startswith(("AWS_", "AZURE_", "GOOGLE_", "SKEP_STORAGE_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with Issuer() as mock:
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock.url)
        monkeypatch.setenv("AWS_ENDPOINT_URL_STS", mock.url)
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", mock.url)
        monkeypatch.setenv("IDENTITY_ENDPOINT", f"{mock.url}/managed")
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
            monkeypatch.setenv(name, f"{LOOPBACK}:{mock.port}")
        yield mock


@pytest.fixture(autouse=True)
def store(issuer, monkeypatch):
    with HttpMock(empty_store) as mock:
        monkeypatch.setenv("AWS_ENDPOINT_URL", mock.url)
        yield mock


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a server with settings and variables, and returns it with a client. No log may hold a secret."""
    servers = []
    with ExitStack() as stack:

        def started(settings, **variables):
            for name, value in variables.items():
                monkeypatch.setenv(name, str(value))
            folder = tmp_path / f"skep-{next(_numbers)}"
            servers.append(stack.enter_context(Skep(folder, settings={"log.level": "trace", **settings})))
            return servers[-1], stack.enter_context(Client(servers[-1].thrift_port))

        yield started
    assert not any(secret in server.log() for server in servers for secret in (SECRET, AZURE_KEY))


def make_directory(client, root="s3://bucket"):
    client.create_database({"name": f"db_{next(_numbers)}", "locationUri": f"{root}/directory"})


def signer(request):
    """The key and the region that an AWS request is signed for."""
    return re.search(r"Credential=([^/]+)/\d+/([^/]+)/", request.headers["authorization"]).groups()


def write_profiles(home, config, credentials=""):
    (home / ".aws").mkdir()
    (home / ".aws/config").write_text(config)
    (home / ".aws/credentials").write_text(credentials)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"storage.s3.secret_access_key = '{SECRET}'", "storage.s3 cannot be used: set both"),
        (f'storage.s3.secret_access_key = "{SECRET}\\n"', "storage.s3.secret_access_key cannot be that value"),
        (f"storage.s3.endpoint = 'https://key:{SECRET}@host'", "storage.s3.endpoint cannot be that value"),
        ("storage.s3.region = 'a.example.com/'", "storage.s3.region cannot be used"),
        ("storage.s3.profile = 'absent'", 'storage.s3.profile cannot be used: no profile "absent"'),
        ("storage.s3.buckets.'a.b'.regoin = 'x'", 'unknown key "storage.s3.buckets.a.b.regoin"'),
        ("storage.s3.enabled = false", "leave the key out"),
        ("storage.retries = -1", 'storage.retries cannot be "-1"'),
        ("storage.ca_file = 'skep.toml'\nstorage.s3.enabled = true", "storage.ca_file cannot be used"),
        ("storage.gcs.credentials_file = 'absent'", 'storage.gcs.credentials_file cannot be "absent"'),
        ("storage.gcs.credentials_file = 'skep.toml'", "storage.gcs.credentials_file cannot be used"),
        (f"storage.azure.key = '{SECRET}'", "Name it in storage.azure.account"),
        (f"storage.azure.accounts.a.key = '{SECRET}!'", "storage.azure.accounts.a cannot be used: its key"),
        (f"storage.azure.client_secret = '{SECRET}'", "needs a tenant_id and a client_id"),
        ("storage.mounts = {'ofs://a' = 'viewfs://b', 'viewfs://b' = 'ofs://a'}", "storage.mounts cannot be used"),
        ("warehouse = 'ofs://a/b'", "warehouse cannot be used: No file system is configured"),
        (f"warehouse = 's3n://key:{SECRET}@bucket/w'", "warehouse cannot be used: Invalid location"),
        ("hive.trash = 's3://bucket/trash'", "hive.trash cannot be used"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_shown(tmp_path, text, message):
    (tmp_path / "skep.toml").write_text(text)
    command = [default_binary(), "serve", "--config", "skep.toml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert (done.returncode, message in done.stderr, SECRET in done.stderr) == (2, True, False), done.stderr


def test_variables_alone_serve_nothing(start, store, issuer):
    _, client = start({}, AWS_ACCESS_KEY_ID="ambient", AWS_SECRET_ACCESS_KEY=SECRET)
    client.create_table(table("default", "t", "s3://bucket/t"))
    with refused("Meta", "storage.s3.enabled"):
        client.drop_table("default", "t", True)
    assert store.requests == issuer.requests == []


def test_settings_for_one_bucket_serve_no_other(start, store, issuer):
    buckets = f'{{"my.logs-1" = {{access_key_id = "logs", secret_access_key = "{SECRET}", region = "north"}}}}'
    _, client = start({"storage.s3.buckets": buckets, "warehouse": "s3://my.logs-1/warehouse"})
    make_directory(client, "s3://other")
    make_directory(client, "s3a://my.logs-1")
    assert {(request.path.split("/")[1], *signer(request)) for request in store.requests} == {
        ("my.logs-1", "logs", "north")
    }
    assert issuer.requests == []


def test_aws_credentials_come_from_the_first_source_that_has_any(start, store, issuer, tmp_path):
    def key_in_use(settings=None, **variables):
        make_directory(start({"warehouse": "s3://bucket/warehouse", **(settings or {})}, **variables)[1])
        return signer(store.requests[-1])[0]

    assert key_in_use() == "instance"
    assert issuer.requests[-1].headers["x-aws-ec2-metadata-token"] == "instance"
    assert store.requests[-1].headers["x-amz-security-token"] == "instance-token"

    (token := tmp_path / "token").write_text("proof\n")
    container = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{issuer.url}/container"}
    assert key_in_use(**container, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token) == "container"
    assert issuer.requests[-1].headers["authorization"] == "proof"

    keys = "".join(
        f"[{name}]\naws_access_key_id = {name}\naws_secret_access_key = {SECRET}\n" for name in ("default", "b")
    )
    write_profiles(tmp_path, "[default]\nregion = west\n", keys)
    assert (key_in_use(), signer(store.requests[-1])[1]) == ("default", "west")

    assert key_in_use(AWS_WEB_IDENTITY_TOKEN_FILE=token, AWS_ROLE_ARN="web").startswith("web")
    assert issuer.requests[-1].form["WebIdentityToken"] == "proof"

    issuer.requests.clear()
    assert key_in_use(AWS_ACCESS_KEY_ID="variable", AWS_SECRET_ACCESS_KEY=SECRET) == "variable"
    assert key_in_use({"storage.s3.profile": "b"}) == "b"
    assert key_in_use(KEYS) == "own"
    assert issuer.requests == []


def test_a_profile_assumes_its_role_and_then_skep_its_own(start, store, issuer, tmp_path):
    config = "[profile a]\nrole_arn = first\nsource_profile = b\nexternal_id = x+y\n"
    write_profiles(tmp_path, config, f"[b]\naws_access_key_id = b\naws_secret_access_key = {SECRET}\n")
    make_directory(start({"storage.s3.role_arn": "second", "storage.s3.role_external_id": "z"}, AWS_PROFILE="a")[1])
    asked = [(signer(request)[0], request.form["RoleArn"], request.form["ExternalId"]) for request in issuer.requests]
    assert asked == [("b", "first", "x+y"), ("first1", "second", "z")]
    assert {signer(request)[0] for request in store.requests} == {"second2"}


@pytest.mark.storage
def test_a_role_is_renewed_and_outlives_a_failing_renewal_only_until_it_ends(start, store, issuer):
    def key_in_use():
        make_directory(client)
        return signer(store.requests[-1])[0]

    issuer.life = timedelta(seconds=1)
    server, client = start({**KEYS, "storage.s3.role_arn": "role"})
    first = key_in_use()
    issuer.life = timedelta(seconds=4)
    eventually(lambda: key_in_use() != first)

    issuer.answer = lambda _: Answer(403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
    eventually(lambda: key_in_use() and "Cannot fetch AWS credentials" in server.log())
    with refused("Meta", "AssumeRole of role failed: the store answered 403 Forbidden: AccessDenied"):
        eventually(lambda: not key_in_use())
    assert "own" not in {signer(request)[0] for request in store.requests}

    issuer.answer = issuer.issue
    assert key_in_use() == f"role{len(issuer.requests)}"


@pytest.mark.storage
def test_a_silent_issuer_fails_no_call_while_the_old_credentials_hold(start, store, issuer):
    issuer.life = timedelta(seconds=6)
    server, client = start({**KEYS, "storage.s3.role_arn": "role", "storage.timeout": "1s", "storage.retries": 0})
    make_directory(client)
    released = threading.Event()
    issuer.answer = lambda _: released.wait(60) and Answer(0)
    eventually(lambda: make_directory(client) or "slow to answer" in server.log())
    make_directory(client)
    released.set()
    assert len(issuer.requests) == 2


def test_google_credentials_come_from_a_file_or_else_the_instance(start, store, issuer, tmp_path):
    def token_in_use(**variables):
        make_directory(start({"storage.gcs.endpoint": store.url}, **variables)[1], "gs://bucket")
        return store.requests[-1].headers["authorization"].removeprefix("Bearer ")

    assert token_in_use() == "computeMetadata"
    issuer.requests.clear()
    key = run([program("openssl"), "genpkey", "-algorithm", "RSA"])
    account = {"type": "service_account", "private_key": key, "private_key_id": "1", "client_email": "skep@example.com"}
    (file := tmp_path / "account.json").write_text(json.dumps(account))
    claims = token_in_use(GOOGLE_APPLICATION_CREDENTIALS=file).split(".")[1]
    assert json.loads(base64.urlsafe_b64decode(claims + "=="))["iss"] == "skep@example.com"
    assert issuer.requests == []


def test_azure_credentials_come_from_the_first_source_that_has_any(start, store, issuer, tmp_path):
    def authorization(settings=None, **variables):
        account = {"storage.azure.account": "account", "storage.azure.endpoint": store.url}
        make_directory(start({**account, **(settings or {})}, **variables)[1], AZURE)
        return store.requests[-1].headers.get("authorization")

    assert authorization(AZURE_CLIENT_ID="client") == "Bearer managed"
    assert issuer.requests[-1].query["client_id"] == "client"

    (token := tmp_path / "token").write_text("proof")
    assert authorization(AZURE_TENANT_ID="tenant", AZURE_FEDERATED_TOKEN_FILE=token) == "Bearer tenant"
    assert issuer.requests[-1].form["client_assertion"] == "proof"

    assert authorization({"storage.azure.client_secret": SECRET, "storage.azure.tenant_id": "own"}) == "Bearer own"
    assert issuer.requests[-1].form["client_secret"] == SECRET

    assert authorization(AZURE_STORAGE_ACCOUNT="other", AZURE_STORAGE_KEY=AZURE_KEY) == "Bearer tenant"
    assert authorization(AZURE_STORAGE_ACCOUNT="account").startswith("SharedKey account:")
    assert authorization({"storage.azure.sas_token": f"?sv=1&sig={SECRET}%2B"}) is None
    assert store.requests[-1].query["sig"] == f"{SECRET}+"


def test_no_error_shows_a_sas_token(start, store):
    account = {"account": "account", "endpoint": store.url, "sas_token": f"sig={SECRET}"}
    server, _ = start({"storage.retries": 0, **{f"storage.azure.{key}": value for key, value in account.items()}})
    store.answer = lambda _: Answer(0)
    response = Api(server).register("t", f"{AZURE}/v1.metadata.json")
    assert response.status_code == 503 and SECRET not in response.text + server.log()


def test_a_location_cannot_steer_a_request(start, store, issuer):
    azure = {"storage.azure.account": "account", "storage.azure.endpoint": store.url, "storage.azure.key": AZURE_KEY}
    server, _ = start({**KEYS, **azure, "storage.gcs.endpoint": store.url, "storage.gcs.token": SECRET})
    names = ["..", "", f"{LOOPBACK}:{issuer.port}", "a@b", "a?b", "a#b", "a%2Fb", "a\\b", "a b", "é"]
    for name, form in itertools.product(names, ["s3://{}", "gs://{}", "abfs://{}@account", "wasb://c@{}"]):
        rest_api.refused(Api(server).register("t", f"{form.format(name)}/v1.metadata.json"), 400)
    for file in (f"{AZURE}/t/..\\v1.metadata.json", f"s3://bucket/{'a' * 1025}"):
        rest_api.refused(Api(server).register("t", file), 400)
    assert store.requests == issuer.requests == []

    rest_api.refused(Api(server).register("t", "s3://bucket/../other/%2e%2e/a?b#c"), 404)
    assert [request.target for request in store.requests] == ["/bucket/other/%252e%252e/a%3Fb%23c"]


def test_a_redirect_is_not_followed_but_a_buckets_region_is_learnt(start, store, issuer):
    _, client = start(KEYS)
    moved = Answer(301, headers={"x-amz-bucket-region": "south", "location": issuer.url})
    store.answer = lambda request: empty_store(request) if signer(request)[1] == "south" else moved
    make_directory(client)
    assert [signer(request)[1] for request in store.requests].count("us-east-1") == 1

    store.answer = lambda _: Answer(307, headers={"x-amz-bucket-region": "example.com/", "location": issuer.url})
    with refused("Meta", "307"):
        make_directory(client)
    assert issuer.requests == []


@pytest.mark.parametrize(
    ("answer", "attempts"),
    [(Answer(503), 3), (Answer(429), 3), (Answer(0), 3), (Answer(403), 1), (Answer(404), 1), (Answer(200, "<a/>"), 1)],
)
def test_a_failure_is_retried_within_bounds_and_is_no_empty_directory(start, store, answer, attempts):
    _, client = start({**KEYS, "storage.retries": 2})
    store.answer = lambda _: answer
    with refused("Meta", "s3://bucket/t"):
        client.create_table(external("default", "t", "s3://bucket/t"))
    assert len(store.requests) == attempts


def test_a_silent_store_cannot_hold_a_call(start, store):
    _, client = start({**KEYS, "storage.retries": 0, "storage.timeout": "200ms"})
    released = threading.Event()
    store.answer = lambda _: released.wait(60) and Answer(0)
    with refused("Meta", "storage.timeout"):
        make_directory(client)
    released.set()


def test_a_file_that_is_too_large_is_refused_by_its_length(start, store):
    server, _ = start(KEYS)
    store.answer = lambda _: Answer(200, headers={"content-length": str(1 << 40)})
    assert "larger than the limit" in rest_api.refused(Api(server).register("t", "s3://bucket/v1.metadata.json"), 400)


def test_a_private_authority_is_trusted_only_when_named(start, tmp_path):
    def certify(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        run([program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", name, *options], cwd=tmp_path)

    certify("ca")
    leaf = ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-addext", "basicConstraints=CA:FALSE"]
    certify("store", "-CA", "ca", "-CAkey", "ca.key", *leaf)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "store", tmp_path / "store.key")
    with HttpMock(empty_store, tls) as private:
        settings = {**KEYS, "storage.s3.endpoint": private.url, "storage.retries": 0}
        with refused("Meta", "certificate"):
            make_directory(start(settings)[1])
        make_directory(start({**settings, "storage.ca_file": tmp_path / "ca"})[1])
        assert private.requests[-1].path == "/bucket/directory/"
