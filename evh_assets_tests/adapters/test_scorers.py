import pytest

from evh_assets.adapters.scorers import builtin_scorer
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import Item

UNREADABLE = None
LABELS = {"labels": ["spam", "not spam", "card_lost", "-1", "1"]}


@pytest.mark.parametrize(
    ("name", "options", "output", "target", "mark"),
    [
        ("exact", {}, " 007\n", "007", 1),
        ("exact", {}, "7", "007", 0),
        ("exact", {}, " ", "7", UNREADABLE),
        ("contains", {}, "It is PARIS.", "Paris", 1),
        ("contains", {}, "Rome", "Paris", 0),
        ("label", LABELS, "**Not spam.**", "not spam", 1),
        ("label", LABELS, "This is not spam", "spam", 0),
        ("label", LABELS, "Card lost", "card_lost", 1),
        ("label", LABELS, "-1", "1", 0),
        ("label", LABELS, "spam or card_lost", "spam", UNREADABLE),
        ("label", LABELS, "spammy", "spam", UNREADABLE),
        ("choice", {}, "b", "B", 1),
        ("choice", {}, "A hard one. The answer is (C).", "C", 1),
        ("choice", {}, "B) because A fails", "A", 0),
        ("choice", {}, "A cat sat here", "A", UNREADABLE),
        ("number", {}, "3 boxes cost $1,200.00.", "so #### 1200", 1),
        ("number", {}, "-200", "200", 0),
        ("number", {}, "about .5", "0.5", 1),
        ("number", {"tolerance": 0.1}, "3.14", "3.1", 1),
        ("number", {}, "many", "3", UNREADABLE),
        ("regex", {"pattern": r"A: (\w+)"}, "A: no\nA: yes", "yes", 1),
        ("regex", {"pattern": r"A: (\w+)"}, "yes", "yes", UNREADABLE),
        ("regex", {}, "colour", "colou?r", 1),
        ("json", {}, '```json\n{"b": 1.0, "a": [2]}\n```', '{"a": [2], "b": 1}', 1),
        ("json", {}, '{"a": true}', '{"a": 1}', 0),
        ("json", {"field": "a.b"}, '{"a": {"b": "yes"}}', "yes", 1),
        ("json", {}, "{", "{}", UNREADABLE),
        ("f1", {}, "The cat, the hat", "the cat", 2 / 3),
    ],
)
def test_each_scorer_tells_right_from_wrong_from_unreadable(name, options, output, target, mark):
    item = Item("1", "?", target)
    scorer = builtin_scorer(name, options, lambda: iter([item]))

    assert scorer.score(output, item) == {
        scorer.primary_metric: mark or 0,
        "unreadable": mark is None,
    }


@pytest.mark.parametrize(
    ("name", "options", "target", "words"),
    [
        ("exact", {}, None, "the dataset has none"),
        ("exact", {"case": False}, "a", "no option 'case'"),
        ("number", {}, "seven", "holds no number"),
        ("choice", {}, "Paris", "single letters"),
        ("regex", {"pattern": "("}, "a", "not a regular expression"),
    ],
)
def test_a_scorer_that_cannot_work_says_so_before_any_call(name, options, target, words):
    with pytest.raises(EvhError, match=words):
        builtin_scorer(name, options, lambda: iter([Item("1", "?", target)]))
