import pytest

from react_agent import tool


@pytest.fixture(
    params=["journal", "memory", pytest.param("postgres", marks=pytest.mark.needs_program)]
)
def store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return tmp_path / "runs.db" if request.param == "journal" else None


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return "Paid."

    return pay
