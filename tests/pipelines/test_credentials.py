"""Credentials that are slow to come are an outage. A local server stands in for the service that has them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from treeplan import storage
from treeplan.errors import TreeplanError
from treeplan.s3 import PatientS3

pytestmark = pytest.mark.slow
KEYS = {"AccessKeyId": "test", "SecretAccessKey": "test", "Token": "test", "Expiration": "2100-01-01T00:00:00Z"}


class Credentials(BaseHTTPRequestHandler):
    """Fails the server's first `failures` requests for keys."""

    def do_PUT(self):
        self.answer(200, "token")

    def do_GET(self):
        if not self.path.endswith("role"):
            return self.answer(200, "role")
        self.server.failures -= 1
        return self.answer(503, "busy") if self.server.failures >= 0 else self.answer(200, json.dumps(KEYS))

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def keyless(s3_bucket, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    PatientS3.clear_instance_cache()
    yield f"{s3_bucket}/file"
    PatientS3.clear_instance_cache()


@pytest.fixture(params=["container", "instance"])
def service(request, keyless, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Credentials) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        if request.param == "container":
            monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{url}/role")
            monkeypatch.setattr("botocore.utils.ContainerMetadataFetcher.SLEEP_TIME", 0)
        else:
            monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", url)
            monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        yield server
        server.shutdown()


def test_slow_credentials_are_waited_for(service, keyless):
    service.failures = 3
    storage.write_bytes(keyless, b"written")
    assert (storage.read_bytes(keyless), service.failures) == (b"written", -1)


def test_credentials_that_never_come_are_status_1(service, keyless, monkeypatch):
    monkeypatch.setenv("TREEPLAN_RETRY_SECONDS", "0")
    service.failures = 1000
    with pytest.raises(TreeplanError, match="credentials") as caught:
        storage.exists(keyless)
    assert caught.value.exit_status == 1


def test_no_credentials_and_no_instance_to_ask_is_status_2(keyless):
    with pytest.raises(TreeplanError, match="credentials") as caught:
        storage.exists(keyless)
    assert caught.value.exit_status == 2
