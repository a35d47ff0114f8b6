"""CPU time against the length of repeated and unclosed text. Linear is 8 times; quadratic, 64."""

import gc
import random
import time

import pytest

from tests.support.patterns import find_patterns, repeated_texts
from tests.support.text_readers import READERS, repeated_input

pytestmark = pytest.mark.benchmark

MAX_GROWTH = 24
# These are quadratic by themselves, and never meet such text. Each is named by how it begins.
GUARDED = {
    r"\(.*?\)": "a heading of 80 characters at most",
    r"(?:[\w:/.-]*[:/])?tests?": "a word of 100 characters at most",
    "(<[^>]*>)": "HTML that Hermes escaped",
    "<[^>]*>|&": "HTML that Hermes escaped",
    "<(h[1-6])>": "HTML that Hermes escaped",
    r"[ \t\r\n]*[{,:]?": "only `match`, which always succeeds",
    "accept|user-agent": "only `fullmatch`",
    "user-agent|originator": "only `fullmatch`",
}


@pytest.fixture(autouse=True)
def without_collections():
    """One pass over all of Django's objects would outweigh the work that is measured."""
    gc.disable()
    yield
    gc.enable()


def seconds(function, text, rounds=1):
    best = float("inf")
    for _ in range(rounds):
        began = time.thread_time()
        function(text)
        best = min(best, time.thread_time() - began)
    return best


def growth(function, text_of, length):
    """Measured again if it seems high. Times too short to tell apart count as linear."""
    short, long = text_of(length), text_of(8 * length)
    for rounds in (1, 3):
        taken = seconds(function, long, rounds)
        ratio = taken / max(seconds(function, short, rounds), 0.0002) if taken > 0.002 else 1
        if ratio < MAX_GROWTH:
            break
    return ratio, taken / len(long)


def test_every_regular_expression_is_linear():
    chance, slow, tried, patterns = random.Random(1), [], 0, list(find_patterns())
    for module, pattern, anchored in patterns:
        is_bytes = isinstance(pattern.pattern, bytes)
        source = pattern.pattern.decode("latin-1") if is_bytes else pattern.pattern
        if source.startswith(tuple(GUARDED)):
            continue
        for opening, piece in repeated_texts(pattern, chance, walks=8):

            def text_of(length, opening=opening, piece=piece, is_bytes=is_bytes):
                text = opening + piece * (length // len(piece)) + "\x01"
                return text.encode("latin-1", "replace") if is_bytes else text

            tried += 1
            search = pattern.fullmatch if anchored else pattern.findall
            # A repeat with an upper bound looks quadratic until the text is longer than that.
            if all(growth(search, text_of, n)[0] > MAX_GROWTH for n in (1000, 12_000)):
                slow.append((module, source[:60], opening, piece))
                break
    print(f"\n{len(patterns)} patterns, {tried:,} texts")
    assert len(patterns) > 300
    assert not slow, "\n".join(map(repr, slow))


@pytest.mark.parametrize("name", READERS)
def test_every_reader_is_linear(name):
    chance, measured = random.Random(name), []
    for _ in range(40):
        read, text_of, made_of = repeated_input(name, chance)
        measured.append((*growth(read, text_of, 4000), made_of))
    ratio, _, made_of = max(measured)
    _, per_char, dearest = max(measured, key=lambda each: each[1])
    print(f"\n{name}: {ratio:.0f} times; at most {per_char * 1e6:.1f} µs a character, {dearest}")
    assert ratio < MAX_GROWTH, made_of
