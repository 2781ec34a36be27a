"""The storage crate's suite, on the file systems that need a server. `cargo test` runs it on local disk."""

import os
import re

import pytest

from harness.azurite import Azurite
from harness.gcs import Gcs
from harness.hdfs import Hdfs
from harness.minio import Minio
from harness.system import ROOT, run

CASES = len(re.findall(r"^pub\(crate\) async fn ", (ROOT / "storage/tests/suite/cases.rs").read_text(), re.MULTILINE))
# With the features that tests/run builds with, so that nothing is built twice.
CARGO = ["cargo", "test", "--locked", "--workspace", "--features", "mysql", "--test", "suite", "--"]


@pytest.mark.parametrize(
    ("module", "kind"),
    [
        ("s3", Minio),
        *(
            pytest.param(module, kind, marks=pytest.mark.storage)
            for module, kind in {"s3_mount": Minio, "gcs": Gcs, "azure": Azurite, "hdfs": Hdfs}.items()
        ),
    ],
)
def test_every_case_passes(module, kind, monkeypatch):
    with kind() as store:
        bucket = store.create_bucket()
        monkeypatch.setenv("SKEP_TEST_ROOT", store.direct(bucket) if kind is Hdfs else store.root(bucket))
        for key, value in store.settings().items():
            monkeypatch.setenv("SKEP_TEST_" + key.replace(".", "_").upper(), str(value))
        monkeypatch.setenv("RUST_BACKTRACE", "0")  # A backtrace would crowd out the failure's message.
        built = os.environ.get("SKEP_STORAGE_SUITE")
        output = run([*([built] if built else CARGO), "--ignored", f"{module}::"], cwd=ROOT)
        assert f"test result: ok. {CASES} passed; 0 failed" in output
        assert any(key.endswith("/t/metadata/v1") for key in store.files(bucket)), "the suite used another store"
