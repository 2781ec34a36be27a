"""MinIO, an S3 server that checks signatures and serves STS on the same port."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

import requests

from harness.file_server import FileServer, send
from harness.system import LOOPBACK, accepts, conda, free_port

ACCESS_KEY = "skep-test-key"
SECRET_KEY = "skep-test-secret"
REGION = "us-east-1"


class Minio(FileServer):
    """`environment` adds to MinIO's own settings, as `MINIO_KMS_SECRET_KEY` does."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._environment = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            **(environment or {}),
        }

    def _launch(self) -> None:
        minio = conda("minio-server", "2025.01.20.14.49.07") / "minio"
        addresses = ["--address", f"{LOOPBACK}:{self.port}", "--console-address", f"{LOOPBACK}:{free_port()}"]
        self._spawn([minio, "server", *addresses, "--certs-dir", "certs", "data"], self._ready, self._environment)

    def _ready(self) -> bool:
        try:
            return accepts(self.port) and self.request("GET", "").ok
        except requests.HTTPError:
            return False

    def root(self, bucket: str) -> str:
        return f"s3a://{bucket}"

    def settings(self, port: int | None = None) -> dict[str, object]:
        return {
            "storage.s3.endpoint": self.endpoint(port),
            "storage.s3.region": REGION,
            "storage.s3.path_style": True,
            "storage.s3.access_key_id": ACCESS_KEY,
            "storage.s3.secret_access_key": SECRET_KEY,
        }

    def hadoop_settings(self) -> dict[str, str]:
        """For S3A. It is given one source of credentials, so that it tries no other."""
        return {
            "fs.s3a.endpoint": self.endpoint(),
            "fs.s3a.endpoint.region": REGION,
            "fs.s3a.path.style.access": "true",
            "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "fs.s3a.access.key": ACCESS_KEY,
            "fs.s3a.secret.key": SECRET_KEY,
        }

    def request(
        self, method: str, path: str, query: Mapping[str, str] | None = None, body: bytes = b"", service: str = "s3"
    ) -> requests.Response:
        """A signed request for `bucket` or `bucket/key`."""
        now = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": f"{LOOPBACK}:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        target, arguments = quote(f"/{path}"), urlencode(sorted((query or {}).items()), quote_via=quote)
        names, scope = ";".join(headers), f"{now[:8]}/{REGION}/{service}/aws4_request"
        lines = [method, target, arguments, *(f"{name}:{value}" for name, value in headers.items()), "", names, digest]
        summary = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        signature = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{summary}"):
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
        )
        if service == "sts":
            headers["content-type"] = "application/x-www-form-urlencoded"
        return send(method, f"{self.endpoint()}{target}?{arguments}", headers, body)

    def limited_to(self, policy: Mapping[str, object]) -> dict[str, object]:
        """Skep's keys for a session that may do only what an IAM policy allows."""
        form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": json.dumps(policy)})
        answer = ElementTree.fromstring(self.request("POST", "", body=form.encode(), service="sts").content)
        fields = {
            "access_key_id": "AccessKeyId",
            "secret_access_key": "SecretAccessKey",
            "session_token": "SessionToken",
        }
        return {f"storage.s3.{key}": answer.findtext(f".//{{*}}{field}") for key, field in fields.items()}

    def _make_bucket(self, bucket: str) -> None:
        self.request("PUT", bucket)

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        query = {"list-type": "2", "prefix": prefix, "encoding-type": "url"}
        found = []
        while True:
            page = ElementTree.fromstring(self.request("GET", bucket, query).content)
            found += [unquote_plus(key.text or "") for key in page.iterfind("{*}Contents/{*}Key")]
            if not (token := page.findtext("{*}NextContinuationToken")):
                return sorted(found)
            query["continuation-token"] = token

    def put(self, bucket: str, key: str, content: bytes = b"") -> None:
        self.request("PUT", f"{bucket}/{key}", body=content)

    def read(self, bucket: str, key: str) -> bytes:
        return self.request("GET", f"{bucket}/{key}").content
