"""Encryption at rest, with the installation's secret key."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import orjson
from cryptography.fernet import Fernet

from sluiceway.infra.settings import Settings


class Vault:
    def __init__(self, key: bytes) -> None:
        self.fingerprint = hmac.digest(key, b"fingerprint", "sha256").hex()[:16]
        self._fernet = Fernet(base64.urlsafe_b64encode(hmac.digest(key, b"encryption", "sha256")))

    @classmethod
    def open(cls, settings: Settings) -> Self:
        if settings.secret_key:
            return cls(settings.secret_key.get_secret_value().encode())
        path = settings.data_dir / "secret-key"
        if not path.exists():
            _create_key(path)
        return cls(path.read_bytes().strip())

    def seal(self, value: object) -> bytes:
        return self._fernet.encrypt(orjson.dumps(value))

    def unseal(self, sealed: bytes) -> Any:
        return orjson.loads(self._fernet.decrypt(sealed))


def _create_key(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        # Of two processes that start together, the first link wins and both read its key.
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
