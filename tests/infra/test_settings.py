import pytest

from sluiceway.errors import SetupError
from sluiceway.infra.settings import load_settings


def test_a_short_secret_is_refused_with_the_length_it_needs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLUICEWAY_METRICS_TOKEN", "short")
    with pytest.raises(SetupError, match="METRICS_TOKEN is not valid: it must have at least 16 characters"):
        load_settings()
