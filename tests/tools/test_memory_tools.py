import re

import pytest

from react_agent import Agent, Limits
from react_agent.errors import UsageError
from react_agent.support.home import home
from react_agent.testing import FakeModel
from react_agent.tools.memory import recall, remember
from tests.helpers.common import action, answer

FACTS = [
    "用户住在北京朝阳区",
    "用户对海鲜过敏",
    "家里养了一只猫，名字是咪咪",
    "我的生日是3月8日",
    "最喜欢用Python写代码",
    "Alice lives in Paris",
    "The user is allergic to peanuts",
    "The cat is called Tom",
    "Education budget: 15% of income",
    'The flag is dry_run, or "NEAR(a*)"',
    "Anna wohnt in der Hauptstraße",
]


def observations(*actions, **options):
    model = FakeModel([*actions, answer("done")])
    options = {"store": home() / "runs.db"} | options
    agent = Agent(model, tools=[remember, recall], limits=Limits(steps=50), **options)
    return [step.observation for step in agent.run("Go").steps]


def save(*facts, **options):
    return observations(*(action("remember", text=fact) for fact in facts), **options)


def find(query, **options):
    return re.findall(
        r"(?m)^- (.*) \(saved [\d-]+\)$", observations(action("recall", query=query), **options)[0]
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("北京", [0]),
        ("猫", [2]),
        ("上海", []),
        ("量子力学", []),
        ("我对什么过敏？", [1]),
        ("我的猫", [2]),
        ("我的猫叫什么", [2]),
        ("我住在哪里？", [0]),
        ("我住哪里", [0]),
        ("猫叫啥", [2]),
        ("Hauptstraße number", [10]),
        ("What is it?", []),
        ("生日 北京", [3, 0]),
        ("ＰＹＴＨＯＮ", [4]),
        ("PARIS", [5]),
        ("Where does Alice live?", [5]),
        ("Do I have any allergies?", [6]),
        ("peanut", [6]),
        ("cats", [7]),
        ("cat", [7]),
        ("What is the weather?", []),
        ("%", [8]),
        ("_", [9]),
        ('"NEAR(a*', [9]),
        ("' OR 1=1; --", []),
        ("\u0301\0", []),
    ],
)
def test_recall(query, expected):
    save(*FACTS)
    assert find(query) == [FACTS[n] for n in expected]


def test_results_are_ranked_and_bounded():
    save("Tea from Yunnan is best", *(f"Tea number {n}" for n in range(15)))
    assert find("yunnan tea")[0] == "Tea from Yunnan is best"
    assert find("tea") == find("") == [f"Tea number {n}" for n in range(14, 4, -1)]


def test_saying_it_again_keeps_one_copy_and_makes_it_the_latest():
    save("likes tea", "likes coffee", " likes tea\n")
    assert find("likes") == ["likes tea", "likes coffee"]


def test_memories_live_in_the_agents_journal(tmp_path, driver):
    model = FakeModel([action("remember", text="住在北京"), answer("好")])
    driver.run(Agent(model, tools=[remember], store=tmp_path / "own.db"), "记住")
    assert find("北京", store=tmp_path / "own.db") == ["住在北京"]
    assert find("北京") == []


def test_too_much_is_refused():
    assert save("x" * 2001) == ["Give one fact of 1 to 2000 characters."]
    assert find("") == []


@pytest.mark.parametrize("call", [action("remember", text="My phone is 138"), action("recall")])
def test_with_no_store_there_is_no_telling_whose_memories_they_are(call):
    with pytest.raises(UsageError, match=r"store=.*session="):
        observations(call, store=None)
    assert not list(home().glob("*"))
