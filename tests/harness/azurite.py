"""Azurite, Microsoft's emulator of Azure Blob Storage. It checks keys, and has no hierarchical namespace."""

import base64
import hmac
from collections.abc import Mapping
from email.utils import formatdate
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import requests

from harness.file_server import FileServer, send
from harness.system import CACHE, LOOPBACK, accepts, exclusively, program, run

ACCOUNT = "skep"
KEY = base64.b64encode(b"skep-test-key").decode()
_VERSION = "3.37.0"


def _script() -> Path:
    prefix = CACHE / f"azurite-{_VERSION}"
    with exclusively("npm"):
        # npm writes this file last.
        if not (prefix / "package-lock.json").exists():
            options = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
            run([program("npm"), "install", "--prefix", prefix, *options, f"azurite@{_VERSION}"])
    return prefix / "node_modules" / ".bin" / "azurite-blob"


class Azurite(FileServer):
    """A bucket is a container. Hadoop marks a directory with an empty blob of its name, and `hdi_isfolder`."""

    def _launch(self) -> None:
        command: list[str | Path] = [program("node", "nodejs"), _script()]
        command += ["--blobHost", LOOPBACK, "--blobPort", str(self.port), "--inMemoryPersistence"]
        command += ["--disableTelemetry", "--skipApiVersionCheck", "--silent"]
        self._spawn(command, lambda: accepts(self.port), {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"})

    def root(self, bucket: str) -> str:
        return f"abfss://{bucket}@{ACCOUNT}.dfs.core.windows.net"

    def settings(self, port: int | None = None) -> dict[str, object]:
        return {
            "storage.azure.endpoint": f"{self.endpoint(port)}/{ACCOUNT}",
            "storage.azure.account": ACCOUNT,
            "storage.azure.key": KEY,
        }

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
    ) -> requests.Response:
        """A signed request for `container` or `container/key`. The names in `headers` begin with `x-ms-`."""
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03", **(headers or {})}
        target, arguments = quote(f"/{ACCOUNT}/{path}"), sorted((query or {}).items())
        # Of the eleven standard headers that are signed, only the third is sent.
        lines = [method, "", "", str(len(body) or ""), *[""] * 8]
        lines += [f"{name}:{value}" for name, value in sorted(headers.items())]
        lines += [f"/{ACCOUNT}{target}", *(f"{name}:{value}" for name, value in arguments)]
        signature = base64.b64encode(hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256"))
        headers["authorization"] = f"SharedKey {ACCOUNT}:{signature.decode()}"
        return send(method, f"{self.endpoint()}{target}?{urlencode(arguments, quote_via=quote)}", headers, body)

    def _make_bucket(self, bucket: str) -> None:
        self.request("PUT", bucket, {"restype": "container"})

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        query = {"restype": "container", "comp": "list", "include": "metadata"}
        if stem := prefix.removesuffix("/"):
            query["prefix"] = stem
        found = []
        while True:
            page = ElementTree.fromstring(self.request("GET", bucket, query).content)
            for blob in page.iterfind("Blobs/Blob"):
                is_folder = blob.findtext("Metadata/hdi_isfolder") == "true"
                found.append(blob.findtext("Name", "") + "/" * is_folder)
            if not (marker := page.findtext("NextMarker")):
                return sorted(key for key in found if key.startswith(prefix))
            query["marker"] = marker

    def put(self, bucket: str, key: str, content: bytes = b"") -> None:
        headers = {"x-ms-blob-type": "BlockBlob"}
        if key.endswith("/"):
            headers["x-ms-meta-hdi_isfolder"] = "true"
        self.request("PUT", f"{bucket}/{key.removesuffix('/')}", body=content, headers=headers)

    def read(self, bucket: str, key: str) -> bytes:
        return self.request("GET", f"{bucket}/{key}").content
