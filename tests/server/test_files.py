"""A file that a run wrote can be downloaded, and no other."""

from urllib.parse import quote

import pytest

from react_agent import Agent
from react_agent.server import create_app
from react_agent.testing import FakeModel
from react_agent.tools import edit_file, read_file, run_python, write_to_file
from tests.helpers.common import action, answer
from tests.helpers.serving import hosting, serving
from tests.server.test_sessions import ask


def writing(*names):
    return [*(action("write_to_file", filename=name, content=name) for name in names), answer("Ok")]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def test_a_file_is_an_attachment_under_its_own_name_and_needs_the_token(store, folder):
    agent = Agent(
        FakeModel(writing("报告/三月 1%.html")), tools=[write_to_file], workdir=folder, store=store
    )
    with serving(agent, token="secret") as client:
        client.headers["Authorization"] = "Bearer secret"
        run = ask(client, "Write")
        (file,) = run["files"]
        response = client.get(file["url"])
        del client.headers["Authorization"]
        assert client.get(file["url"]).status_code == 401
    assert (file["name"], file["size"]) == ("报告/三月 1%.html", len(response.content))
    assert response.text == "报告/三月 1%.html"
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == (
        f"attachment; filename*=utf-8''{quote('三月 1%.html')}"
    )
    assert str(folder) not in str(run)


def test_changed_files_count_and_so_do_those_of_sub_agents_and_programs(tmp_path, folder):
    (tmp_path / "desk").mkdir()
    for name in ("old.txt", "read.txt"):
        (folder / name).write_text("one")
    helper = Agent(FakeModel(writing("a.txt")), tools=[write_to_file], workdir=tmp_path / "desk")
    script = [
        action("read_file", filename="read.txt"),
        action("edit_file", filename="old.txt", old="one", new="two"),
        action("helper", task="Write"),
        action("run_python", code="for text in 'xy':\n    write_to_file('a.txt', text)"),
        *writing(".env", "../out.txt"),
    ]
    tools = [read_file, edit_file, write_to_file, run_python, helper.as_tool("helper", "Helps.")]
    with serving(Agent(FakeModel(script), tools=tools, workdir=folder, approve=True)) as client:
        files = ask(client, "Write")["files"]
        assert [(file["name"], client.get(file["url"]).text) for file in files] == [
            ("old.txt", "two"),
            ("a.txt", "a.txt"),
            ("a.txt", "y"),
        ]


def test_only_a_served_runs_own_files_can_be_named(tmp_path, folder):
    script = [*writing("private.txt"), *writing("a.txt")]
    agent = Agent(FakeModel(script), tools=[write_to_file], workdir=folder, store=tmp_path / "r.db")
    private = agent.run("The operator's own")
    assert private.files == [folder / "private.txt"]
    assert private.to_dict()["files"] == [str(folder / "private.txt")]
    with serving(agent) as client:
        path = f"/runs/{ask(client, 'Write')['run_id']}/files"
        assert client.get(f"/runs/{private.run_id}/files/1").status_code == 404
        statuses = [client.get(f"{path}/{name}").status_code for name in (0, 2, -1, "private.txt")]
    assert statuses == [404, 404, 404, 400]


@pytest.mark.parametrize("change", ["edit", "delete", "link", "linked_folder", "other_workdir"])
def test_what_has_taken_a_files_place_is_not_sent(tmp_path, folder, change):
    def agent_in(workdir):
        model = FakeModel(writing("sub/a.txt"))
        return Agent(model, tools=[write_to_file], workdir=workdir, store=tmp_path / "runs.db")

    file = folder / "sub" / "a.txt"
    with serving(agent_in(folder)) as client:
        url = ask(client, "Write")["files"][0]["url"]
    if change == "edit":
        file.write_text("Someone else's")
    elif change == "delete":
        file.unlink()
    elif change == "link":  # Moving keeps the file's size and time.
        file.symlink_to(file.rename(folder / ".hidden"))
    elif change == "linked_folder":
        file.parent.symlink_to(file.parent.rename(tmp_path / "outside"))
    else:
        folder = tmp_path / "other"
        folder.mkdir()
    with serving(agent_in(folder)) as client:
        response = client.get(url)
    assert (response.status_code, response.json()["error"]["code"]) == (410, "file_changed")


@pytest.mark.parametrize("change", ["append", "delete", "link"])
def test_a_change_as_the_download_begins_does_not_alter_what_is_sent(tmp_path, folder, change):
    app = create_app(Agent(FakeModel(writing("a.txt")), tools=[write_to_file], workdir=folder))
    file = folder / "a.txt"
    (tmp_path / "private").write_text("Not the run's")

    def change_file():
        with file.open("a") as end:
            end.write(" and more")
        if change != "append":
            file.unlink()
        if change == "link":
            file.symlink_to(tmp_path / "private")

    async def changing(scope, receive, send):
        async def send_after_change(message):
            if message["type"] == "http.response.start" and "/files/" in scope["path"]:
                change_file()
            await send(message)

        await app(scope, receive, send_after_change)

    with hosting(changing) as client:
        assert client.get(ask(client, "Write")["files"][0]["url"]).text == "a.txt"
