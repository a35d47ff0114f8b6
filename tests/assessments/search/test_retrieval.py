import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.search.retrieval import Index, Passage, nearest, split_text


def found(texts, queries, group="", **options):
    with Index(Passage(n, text, group) for n, text in enumerate(texts)) as index:
        return [passage.key for passage in index.search(queries, **options)]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("the tokens expired early", "which token expires?"),
        ("def refill_rate(self):", "refill rate"),
        ("const refillRate = 2", "refill_rate"),
        ("class HTTPRetryPolicy:", "retry policies"),
        ("slow down the refill", "refillRate"),
        ("limiter/token_bucket.py", "TokenBucket"),
        ("hashlib.sha256(body)", "SHA256"),
        ("un café très fort", "cafe"),
        ("有効期限のテストを追加して", "有効期限"),
    ],
)
def test_a_query_finds_other_forms_of_its_words(text, query):
    assert found(["something else entirely", text], query) == [1]


def test_the_whole_identifier_outranks_its_words():
    assert found(["the rate of refill", "refill_rate = 2", "a", "b", "c"], "refillRate") == [1, 0]


def test_a_passage_outranks_the_neighbours_that_it_brings():
    texts = ["hello", "shall I add a lock?", "yes please", "done", "bye", "later", "x", "y"]
    ranked = found(texts, "lock", group="session")
    assert ranked[0] == 1
    assert set(ranked) == {0, 1, 2}


def test_neighbours_stop_at_the_edge_of_a_group():
    passages = [Passage(0, "lock", "ada"), Passage(1, "other", "bo"), Passage(2, "more", "bo")]
    with Index(passages) as index:
        assert index.search("lock") == passages[:1]
        assert index.neighbours(passages[1]) == passages[2:]


def test_a_passage_that_several_queries_find_comes_first():
    assert found(["alpha", "beta", "alpha beta and more words"], ["alpha", "beta"])[0] == 2


def test_a_semantic_ranking_adds_what_words_miss():
    passages = [Passage(0, "mutex"), Passage(1, "colour")]
    similar = nearest([1, 0], zip(passages, ([0.9, 0.1], [0, 1]), strict=True))
    with Index(passages) as index:
        assert index.search("concurrency", 1, also=[similar]) == passages[:1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(st.sampled_from('"*^:(){}-+_ \x00\ud800NEAROT') | st.characters()))
def test_no_text_is_read_as_search_syntax(text):
    assert 0 in found(["needle", text], f"needle {text}")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab \n"), st.integers(1, 12))
def test_splitting_loses_no_word_and_keeps_the_size(text, size):
    pieces = split_text(text, size)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= size for piece in pieces)
