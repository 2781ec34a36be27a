"""TLS to the database, with a private certificate authority."""

import shutil

import pytest

from harness.commits import RestTable
from harness.database_checks import on_servers
from harness.database_server import unprivileged_folder
from harness.databases import SERVERS
from harness.server import Skep
from harness.system import LOOPBACK, program, run

PASSWORD = "hunter2-secret"
# The server's certificate has this name, and not the address that it stands for.
HOST = "localhost"


@pytest.fixture(scope="module")
def keys():
    folder = unprivileged_folder("skep-keys-")

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        certificate = ["-x509", "-days", "2", "-subj", f"/CN={name}", "-out", f"{name}.pem"]
        run([program("openssl"), "req", *key, *certificate, *options], cwd=folder)
        shutil.chown(folder / f"{name}.key", folder.stat().st_uid)

    issue("ca")
    issue("stranger")
    leaf = ["-addext", f"subjectAltName=DNS:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    issue("certified", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf[2:])
    # libpq takes only a key that belongs to its own user.
    shutil.copy(folder / "certified.key", folder / "own.key")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def secured(backend, keys):
    """A server with the certificate, and users who need TLS: `skep` with a password, `certified` with a key."""
    if backend == "postgres":
        rules = keys / "pg_hba.conf"
        methods = [
            ("host", "postgres", "trust"),
            ("hostssl", "skep", "scram-sha-256"),
            ("hostssl", "certified", "cert"),
        ]
        rules.write_text("".join(f"{kind} all {user} {LOOPBACK}/32 {method}\n" for kind, user, method in methods))
        settings = {"ssl": "on", "ssl_cert_file": keys / "server.pem", "ssl_key_file": keys / "server.key"}
        settings |= {"hba_file": rules, "ssl_ca_file": keys / "ca.pem"}
        setup = [f"CREATE USER skep PASSWORD '{PASSWORD}'", "CREATE DATABASE store OWNER skep"]
        setup += ["CREATE USER certified", "CREATE DATABASE certified OWNER certified"]
    else:
        settings = {"ssl-cert": keys / "server.pem", "ssl-key": keys / "server.key", "ssl-ca": keys / "ca.pem"}
        setup = [f"CREATE USER skep IDENTIFIED BY '{PASSWORD}' REQUIRE SSL", "CREATE DATABASE store"]
        setup += ["GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP ON store.* TO skep"]
        setup += ["CREATE USER certified REQUIRE X509", "CREATE DATABASE certified"]
        setup += ["GRANT ALL ON certified.* TO certified"]
    with SERVERS[backend](settings) as server:
        for statement in setup:
            server.execute(statement)
        yield server


def url_of(server, options, host=HOST, password=PASSWORD):
    return f"{server.url().partition(':')[0]}://skep:{password}@{host}:{server.port}/store?{options}"


def verified(backend, ca):
    return f"sslmode=verify-full&sslrootcert={ca}" if backend == "postgres" else f"ssl_mode=verify_identity&ssl_ca={ca}"


def refusal(folder, url):
    server = Skep(folder, url)
    with pytest.raises(RuntimeError, match="exit code 1"), server:
        pass
    assert PASSWORD not in server.log()
    return server.log().rpartition("cannot open")[2].lower()


@on_servers(by_default=["postgres"])
def test_a_verified_connection(backend, secured, keys, tmp_path):
    unverified = ["", "sslmode=require"] if backend == "postgres" else [""]
    for number, options in enumerate([verified(backend, keys / "ca.pem"), *unverified]):
        with Skep(tmp_path, url_of(secured, options)) as server:
            RestTable(server, "default", f"t{number}").create()
            assert PASSWORD not in server.log()


@on_servers()
def test_a_client_certificate(backend, secured, keys, tmp_path):
    url = url_of(secured, verified(backend, keys / "ca.pem"))
    url = url.replace(f"skep:{PASSWORD}@", "certified@").replace("/store?", "/certified?")
    assert ("certificate" if backend == "postgres" else "denied") in refusal(tmp_path, url)
    prefix = "ssl" if backend == "postgres" else "ssl_"
    with Skep(tmp_path, f"{url}&{prefix}cert={keys / 'certified.pem'}&{prefix}key={keys / 'own.key'}") as server:
        RestTable(server, "default", "t").create()


@on_servers(by_default=["postgres"])
def test_a_wrong_authority_host_or_password_is_refused(backend, secured, keys, tmp_path):
    trusted = verified(backend, keys / "ca.pem")
    assert "certificate" in refusal(tmp_path, url_of(secured, verified(backend, keys / "stranger.pem")))
    assert "certificate" in refusal(tmp_path, url_of(secured, trusted, host=LOOPBACK))
    denied, no_tls = (
        ("authentication failed", "sslmode=disable") if backend == "postgres" else ("denied", "ssl_mode=disabled")
    )
    assert denied in refusal(tmp_path, url_of(secured, trusted, password=f"{PASSWORD}-not"))
    assert "skep" in refusal(tmp_path, url_of(secured, no_tls))
    if backend != "postgres":
        assert "certificate" in refusal(tmp_path, url_of(secured, f"ssl_ca={keys / 'stranger.pem'}"))
        assert "certificate" in refusal(tmp_path, url_of(secured, "ssl_mode=required"))


@on_servers(by_default=["postgres"])
def test_a_server_without_tls_is_refused_when_tls_is_demanded(backend, keys, tmp_path):
    demands = ["sslmode=require"] if backend == "postgres" else ["ssl_mode=required", f"ssl_ca={keys / 'ca.pem'}"]
    with SERVERS[backend]() as plain:
        url = plain.create_database()
        for options in [verified(backend, keys / "ca.pem"), *demands]:
            assert "not support" in refusal(tmp_path, f"{url}?{options}")
        Skep(tmp_path, url).start().stop()
