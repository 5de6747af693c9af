import pytest

from tests.helpers.documents import observe


@pytest.fixture
def read(tmp_path):
    """What read_file gives for a file in the test's folder."""
    return lambda name, **args: observe(tmp_path, "read_file", filename=name, **args)
