import pytest

from tests.operations.pgbouncer import pgbouncer
from tests.support.buckets import open_s3


@pytest.fixture(scope="session")
def through_pooler(servers):
    with pgbouncer(servers.postgres.url) as through_pooler:
        yield through_pooler


@pytest.fixture
def s3(monkeypatch):
    """An S3 server on loopback, which the `AWS_` variables name."""
    with open_s3() as s3:
        names = {"ENDPOINT": s3.url, "ALLOW_HTTP": "true", "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
        for name, value in (names | {"REGION": "us-east-1"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield s3
