"""Which address may get a key."""

import pytest

from react_agent.errors import UsageError
from react_agent.providers import key_scope


@pytest.mark.parametrize(
    ("spec", "other", "is_same"),
    [("kimi:a", "moonshot:b", True), ("qwen", "ernie", False), ("qwen", "dashscope-sdk", False)],
)
def test_an_address_is_passed_on_only_within_a_provider(spec, other, is_same):
    assert key_scope.same_provider(spec, other) is is_same
    assert key_scope.may_borrow_address(spec, other) is is_same


def test_a_model_with_an_address_of_its_own_borrows_none(monkeypatch):
    monkeypatch.setenv("QWEN_BASE_URL", "http://localhost/v1")
    assert not key_scope.may_borrow_address("qwen:a", "qwen:b")


@pytest.mark.parametrize(
    ("address", "keys"),
    [
        ("QWEN_BASE_URL", ["DASHSCOPE_API_KEY"]),
        ("QIANFAN_BASE_URL", ["QIANFAN_AK"]),
        ("HF_ENDPOINT", ["HF_TOKEN"]),
        ("VLLM_BASE_URL", []),
    ],
)
def test_the_keys_that_an_address_would_get(address, keys):
    variables = ["DASHSCOPE_API_KEY", "HF_HOME", "HF_TOKEN", "QIANFAN_AK"]
    assert address in key_scope.ADDRESS_VARIABLES
    assert key_scope.keys_sent_to(address, variables) == keys


def test_an_address_from_the_env_file_gets_only_that_files_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("A_URL=http://localhost/file\nA_KEY=inside\n")
    key_scope.check_pairing({"A_URL": "http://localhost/file"}, ["inside"])
    key_scope.check_pairing({"A_URL": "http://localhost/own"}, ["outside"])
    with pytest.raises(UsageError, match=r"A_URL comes from \.env"):
        key_scope.check_pairing({"A_URL": "http://localhost/file"}, ["outside"])
