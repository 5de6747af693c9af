import os

import pytest

from react_agent.batch import Batch
from react_agent.temporal import Cluster
from tests.helpers.batches import questions, rows_in


@pytest.fixture(scope="module")
def server(temporal_server, tmp_path_factory):
    with temporal_server(tmp_path_factory.mktemp("temporal")) as started:
        yield started


@pytest.fixture
def cluster(server):
    return Cluster(server.address, task_queue=os.urandom(4).hex())


@pytest.fixture
def one_row(tmp_path, cluster):
    """Runs a batch of one question, and gives its row."""

    def run(question="Go", **options):
        Batch(questions(tmp_path, question), tmp_path / "out.jsonl", **options).run(cluster)
        return rows_in(tmp_path / "out.jsonl")[0]

    return run
