import pytest


@pytest.fixture
def store(either_store, monkeypatch):
    """The store's tests run on both databases. The command uses the same journal."""
    monkeypatch.setenv("REACT_AGENT_STORE", str(either_store))
    return either_store


@pytest.fixture
def file(tmp_path):
    """For what only SQLite has."""
    return tmp_path / "runs.db"
