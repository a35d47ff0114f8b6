"""Hypothesis strategies for JSON that is almost right."""

import copy
import json

from hypothesis import strategies as st

ODD_VALUES = [None, True, -1, 1e300, 10**30, "", "\x00\ud83d", [], [None], [[]], {}, {"type": []}]


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


@st.composite
def mutated(draw, document):
    """The document as bytes, with up to two values replaced by odd ones."""
    document = copy.deepcopy(document)
    places = list(_places(document))
    for _ in range(draw(st.integers(0, 2))):
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        holder[key] = draw(st.sampled_from(ODD_VALUES))
    return json.dumps(document).encode()
