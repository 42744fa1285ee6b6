"""The harness behind the fixtures in `tests/conftest.py`. Tests import what they need from here."""

from tests.support.answers import Refused
from tests.support.subscriptions import TRANSPORTS
from tests.support.waiting import eventually

__all__ = ["TRANSPORTS", "Refused", "eventually"]
