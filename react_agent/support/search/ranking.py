"""Puts numbered texts in order, from their scores by words and by meaning."""

from collections.abc import Mapping

_SHARE_OF_BEST = 0.25  # By words alone, a text that scores less is noise.
_WEIGHT_OF_WORDS = 0.3  # what having all of a query's words adds to a cosine similarity


def ranked(by_words: Mapping[int, float], by_meaning: Mapping[int, float], most: int) -> list[int]:
    """The best first. `by_words` are a `WordTable`'s scores, and `by_meaning` cosine similarities.

    Words count by the square of their score. So they decide a query that is in a text's own words,
    while the few that a reworded query shares by chance count for next to nothing.
    """
    word_order = _best_first(by_words)
    if not by_meaning:
        least = _SHARE_OF_BEST * max(by_words.values(), default=0)
        return [number for number in word_order[:most] if by_words[number] >= least]
    scores = dict(by_meaning)
    similarities = sorted(by_meaning.values(), reverse=True)
    for place, number in enumerate(word_order):
        # A text with no vector yet is taken to have the same place by meaning as by words.
        scores.setdefault(number, similarities[min(place, len(similarities) - 1)])
        scores[number] += _WEIGHT_OF_WORDS * by_words[number] ** 2
    best = _best_first(scores)[:most]
    # A code or a rare name means little to a model, so the best text by words is never left out.
    if word_order and word_order[0] not in best:
        best[-1] = word_order[0]
    return best


def _best_first(scores: Mapping[int, float]) -> list[int]:
    return sorted(scores, key=lambda number: (-scores[number], number))
