"""Encryption at rest, with the installation's secret key."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from typing import Any, Self

import orjson
from cryptography.fernet import Fernet

from sluiceway.infra.settings import Settings

_KEY_FILE = "secret-key"


class Vault:
    def __init__(self, key: bytes) -> None:
        self.fingerprint = hmac.digest(key, b"fingerprint", "sha256").hex()[:16]
        self._fernet = Fernet(base64.urlsafe_b64encode(hmac.digest(key, b"encryption", "sha256")))

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(stored_key(settings) or keep_key(settings, secrets.token_urlsafe(32).encode()))

    def seal(self, value: object) -> bytes:
        return self._fernet.encrypt(orjson.dumps(value))

    def unseal(self, sealed: bytes) -> Any:
        return orjson.loads(self._fernet.decrypt(sealed))


def stored_key(settings: Settings) -> bytes | None:
    if settings.secret_key:
        return settings.secret_key.get_secret_value().encode()
    path = settings.data_dir / _KEY_FILE
    return path.read_bytes().strip() if path.exists() else None


def keep_key(settings: Settings, key: bytes) -> bytes:
    """Returns the key that the data folder then has."""
    path = settings.data_dir / _KEY_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
        draft.write(key + b"\n")
        os.fsync(draft.fileno())
        # Of two processes that start together, the first link wins and both read its key.
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
    return path.read_bytes().strip()
