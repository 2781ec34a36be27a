"""fake-gcs-server, an emulator of Google Cloud Storage. It checks no credentials, and never splits a listing.

It reads, lists and deletes through the XML API, which Skep uses, but writes only through the JSON API. So a proxy in
front turns each PUT into the JSON call of the same meaning, and passes on everything else.
"""

import json
import shutil
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlencode, urlsplit

from harness.file_server import FileServer, send
from harness.system import CACHE, LOOPBACK, accepts, conda, exclusively, free_port, run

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


def _object(path: str) -> tuple[str, str]:
    """The bucket and the encoded key in a path of the XML API."""
    bucket, _, key = unquote(path).removeprefix("/").partition("/")
    return bucket, quote(key, safe="")


class _Front(ThreadingHTTPServer):
    request_queue_size = 512
    emulator_port: int


class _Translator(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Front

    def _ask(self, method: str, target: str, body: bytes) -> tuple[int, dict[str, str], bytes]:
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        with closing(HTTPConnection(LOOPBACK, self.server.emulator_port, timeout=60)) as emulator:
            emulator.request(method, target, body, headers)
            answer = emulator.getresponse()
            return answer.status, {name.lower(): value for name, value in answer.getheaders()}, answer.read()

    def _answer(self, status: int, headers: dict[str, str], body: bytes) -> None:
        headers.pop("transfer-encoding", None)
        self.send_response_only(status)
        for name, value in {"content-length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def do_GET(self) -> None:
        self._answer(*self._ask(self.command, self.path, self._body()))

    do_HEAD = do_DELETE = do_GET

    def do_PUT(self) -> None:
        bucket, key = _object(urlsplit(self.path).path)
        if source := self.headers.get("x-goog-copy-source"):
            target = "/storage/v1/b/{}/o/{}/copyTo/b/{}/o/{}?".format(*_object(source), bucket, key)
        else:
            target = f"/upload/storage/v1/b/{bucket}/o?uploadType=media&name={key}&"
        if generation := self.headers.get("x-goog-if-generation-match"):
            target += f"ifGenerationMatch={generation}"
        status, headers, body = self._ask("POST", target, self._body())
        if status == 200:
            written = json.loads(body)
            headers, body = {"etag": f'"{written["etag"]}"', "x-goog-generation": written["generation"]}, b""
        self._answer(status, headers, body)


class Gcs(FileServer):
    """`port` is the proxy's. `keys`, `put` and `read` go around it."""

    def _launch(self) -> None:
        port = free_port()
        self._direct = self.endpoint(port)
        options = {"backend": "memory", "scheme": "http", "host": LOOPBACK, "port": port, "log-level": "warn"}
        options["public-host"] = f"{LOOPBACK}:{port}"
        self._spawn([_emulator(), *(f"-{name}={value}" for name, value in options.items())], lambda: accepts(port))
        self._front = _Front((LOOPBACK, self.port), _Translator)
        self._front.emulator_port = port
        threading.Thread(target=self._front.serve_forever, daemon=True).start()

    def stop(self) -> None:
        self._front.shutdown()
        self._front.server_close()
        super().stop()

    def root(self, bucket: str) -> str:
        return f"gs://{bucket}"

    def settings(self, port: int | None = None) -> dict[str, object]:
        return {"storage.gcs.endpoint": self.endpoint(port), "storage.gcs.token": TOKEN}

    def _make_bucket(self, bucket: str) -> None:
        send("POST", f"{self._direct}/storage/v1/b", body=json.dumps({"name": bucket}).encode())

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        query = {"prefix": prefix}
        found = []
        while True:
            page = send("GET", f"{self._direct}/storage/v1/b/{bucket}/o?{urlencode(query)}").json()
            found += [item["name"] for item in page.get("items", [])]
            if not (token := page.get("nextPageToken")):
                return sorted(found)
            query["pageToken"] = token

    def put(self, bucket: str, key: str, content: bytes = b"") -> None:
        query = urlencode({"uploadType": "media", "name": key})
        send("POST", f"{self._direct}/upload/storage/v1/b/{bucket}/o?{query}", body=content)

    def read(self, bucket: str, key: str) -> bytes:
        return send("GET", f"{self._direct}/download/storage/v1/b/{bucket}/o/{quote(key, safe='')}").content
