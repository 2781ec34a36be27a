"""MIT's Kerberos server on a loopback port, with a realm of its own."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.system import LOOPBACK, accepts, free_port, program, run, wait_until_ready

REALM = "SKEP.TEST"

_CONFIGURATION = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[realms]
{realm} = {{
  kdc = {address}
  kdc_listen = {address}
  kdc_tcp_listen = {address}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


class Realm:
    """A client finds it by having `configuration` as KRB5_CONFIG."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.configuration = folder / "krb5.conf"

    def command(self, name: str, package: str, *arguments: str) -> list[str | Path]:
        variables = (f"{variable}={self.configuration}" for variable in ("KRB5_CONFIG", "KRB5_KDC_PROFILE"))
        return ["env", *variables, program(name, package), *arguments]

    def keytab(self, name: str, ticket_life: str = "1h") -> Path:
        """Adds a principal, and returns the file with its keys."""
        keytab = self._folder / f"{name.replace('/', '-')}.keytab"
        for query in (f"addprinc -randkey -maxlife {ticket_life} {name}", f"ktadd -k {keytab} {name}"):
            run(self.command("kadmin.local", "krb5-admin-server", *query.split()))
        return keytab


@contextmanager
def kerberos_realm(folder: Path) -> Iterator[Realm]:
    folder.mkdir(parents=True, exist_ok=True)
    realm, port, log = Realm(folder), free_port(), folder / "kdc.log"
    realm.configuration.write_text(_CONFIGURATION.format(realm=REALM, address=f"{LOOPBACK}:{port}", folder=folder))
    run(realm.command("kdb5_util", "krb5-kdc", "create", "-s", "-P", "skep-test-secret"))
    with log.open("wb") as output:
        kdc = subprocess.Popen(realm.command("krb5kdc", "krb5-kdc", "-n"), stdout=output, stderr=output)
    try:
        wait_until_ready(kdc, log, lambda: accepts(port))
        yield realm
    finally:
        kdc.kill()
        kdc.wait()
