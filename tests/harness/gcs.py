"""fake-gcs-server, an emulator of Google Cloud Storage. It checks no credentials."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote, urlencode

from harness.file_server import FileServer, send
from harness.system import CACHE, LOOPBACK, accepts, conda, exclusively, run

TOKEN = "skep-test-token"
_VERSION = "1.56.1"


def _emulator() -> Path:
    binary = CACHE / f"fake-gcs-server-{_VERSION}" / "fake-gcs-server"
    with exclusively("go"):
        if not binary.exists():
            go = shutil.which("go") or conda("go-nocgo", "1.26") / "go"
            unoptimised = "-gcflags=all=-N -l"  # builds sooner
            module = f"github.com/fsouza/fake-gcs-server@v{_VERSION}"
            run(["env", f"GOBIN={binary.parent}", "CGO_ENABLED=0", go, "install", unoptimised, module])
    return binary


class Gcs(FileServer):
    def _launch(self) -> None:
        options = {"backend": "memory", "scheme": "http", "host": LOOPBACK, "port": self.port, "log-level": "warn"}
        self._spawn([_emulator(), *(f"-{name}={value}" for name, value in options.items())], lambda: accepts(self.port))

    def root(self, bucket: str) -> str:
        return f"gs://{bucket}"

    def settings(self, port: int | None = None) -> dict[str, object]:
        return {"storage.gcs.endpoint": self.endpoint(port), "storage.gcs.token": TOKEN}

    def _make_bucket(self, bucket: str) -> None:
        send("POST", f"{self.endpoint()}/storage/v1/b", body=json.dumps({"name": bucket}).encode())

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        query = {"prefix": prefix}
        found = []
        while True:
            page = send("GET", f"{self.endpoint()}/storage/v1/b/{bucket}/o?{urlencode(query)}").json()
            found += [item["name"] for item in page.get("items", [])]
            if not (token := page.get("nextPageToken")):
                return sorted(found)
            query["pageToken"] = token

    def put(self, bucket: str, key: str, content: bytes = b"") -> None:
        query = urlencode({"uploadType": "media", "name": key})
        send("POST", f"{self.endpoint()}/upload/storage/v1/b/{bucket}/o?{query}", body=content)

    def read(self, bucket: str, key: str) -> bytes:
        return send("GET", f"{self.endpoint()}/download/storage/v1/b/{bucket}/o/{quote(key, safe='')}").content
