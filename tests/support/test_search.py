import sqlite3
from contextlib import closing

import pytest

from react_agent.support.search.ranking import ranked
from react_agent.support.search.words import WordTable, searched_terms


def scores(query, texts):
    table = WordTable("words")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(table.definition)
        table.add(connection, enumerate(texts))
        return table.scores(connection, searched_terms(query))


def test_plain_texts_are_ranked_with_no_folder():
    texts = ["Cancel an order", "List the orders", "Create an invoice"]
    assert ranked(scores("cancelling orders", texts), {}, 5) == [0, 1]


@pytest.mark.parametrize("query", ["发票", "發票", "头发", "頭髮", "这里怎么干燥", "這裡怎麼乾燥"])
def test_simplified_and_traditional_find_each_other(query):
    texts = ["发票、头发，保持干燥", "發票、頭髮，保持乾燥", "别的"]
    assert set(scores(query, texts)) == {0, 1}


@pytest.mark.parametrize("others", [0, 1, 2, 500])
def test_a_text_with_the_whole_query_scores_one_however_many_there_are(others):
    found = scores("red apples", ["red apples", *["green pears"] * others])
    assert found == {0: pytest.approx(1)}


def test_a_few_words_in_common_do_not_outweigh_meaning_but_all_of_them_do():
    by_meaning = {0: 0.80, 1: 0.76}
    assert ranked({1: 0.2}, by_meaning, 5) == [0, 1]
    assert ranked({1: 1.0}, by_meaning, 5) == [1, 0]


def test_a_text_with_no_vector_yet_is_not_put_last():
    assert ranked({2: 0.4}, {0: 0.8, 1: 0.7}, 5) == [2, 0, 1]


def test_the_best_text_by_words_is_never_left_out():
    assert ranked({2: 0.1}, {0: 0.9, 1: 0.8, 2: 0.5}, 2) == [0, 2]
