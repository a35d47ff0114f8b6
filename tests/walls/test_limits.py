"""Every parser refuses what is past its limits, and says which. The benchmark has the cost."""

import pytest

from tests.support.oversized import OVERSIZED, REFUSALS


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_refusal_names_the_limit(name):
    read, make, says = OVERSIZED[name]
    data = make()
    with pytest.raises(REFUSALS, match=says):
        read(data)
