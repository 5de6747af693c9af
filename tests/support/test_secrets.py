import pytest

from react_agent.support.secrets import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgresql://bob:p@ss/w0rd@db:5432/x failed", "postgresql://bob:***@db:5432/x failed"),
        (
            "postgresql://admin@server:hunter2@server.test/db",
            "postgresql://admin@server:***@server.test/db",
        ),
        ("postgres://u:123/abc@h/db", "postgres://u:***@h/db"),
        ("jdbc:oracle:thin:scott/tiger@db:1521", "jdbc:oracle:thin:scott/***@db:1521"),
        ("user:hunter2@db:5432/x", "user:***@db:5432/x"),
        ("password: hunter2 host: db", "password: *** host: db"),
        ("sk-proj-abcdefghijklmnop and sk-test-secret-key", "*** and ***"),
        ("redis://:pw@cache", "redis://:***@cache"),
        ("root:pw@tcp(db:3306)/shop", "root:***@tcp(db:3306)/shop"),
        ("Server=db;Uid=a;Password=two words;Port=1", "Server=db;Uid=a;Password=***;Port=1"),
        ("PWD={a;b};Port=1", "PWD=***;Port=1"),
        ("host=db password=abc dbname=shop", "host=db password=*** dbname=shop"),
        ("{'user': 'a', 'password': 'b c'}", "{'user': 'a', 'password': ***}"),
        ("GET https://a.test/?key=abc&q=1", "GET https://a.test/?key=***&q=1"),
        ("Authorization: Bearer abcdef123456", "Authorization: Bearer ***"),
        ("密钥sk-abcdef1234567890错误", "密钥***错误"),
    ],
)
def test_a_secret_is_masked(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "http://host:8080/users/ann@example.com",
        "mailto:ann@example.com, ssh://git@host:22/repo",
        "invalid token: expected a name",
        "bearer authentication failed",
        "task-management, sk-learning, max_tokens=5, key=3",
        "KeyError: 'password'",
    ],
)
def test_other_text_is_unchanged(text):
    assert mask(text) == text


def test_a_secret_from_the_environment_is_masked_whatever_its_shape(monkeypatch):
    monkeypatch.setenv("SHOP_DB_PASSWORD", "correct horse")
    assert mask("login with correct horse failed") == "login with *** failed"
