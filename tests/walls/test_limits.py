"""Every parser refuses what is past its limits, and says which. The benchmark has the cost."""

import pytest

from assessments.transcript.outcomes import read_outputs
from proxy.protocols.values import MAX_INNER_VALUES, tool_arguments
from tests.support.oversized import OVERSIZED, REFUSALS


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_refusal_names_the_limit(name):
    read, make, says = OVERSIZED[name]
    data = make()
    with pytest.raises(REFUSALS, match=says):
        read(data)


def test_arguments_and_results_of_too_many_values_stay_text():
    many = "{}," * MAX_INNER_VALUES
    assert tool_arguments(f"[{many}1]") == f"[{many}1]"
    assert tool_arguments(f'["{many}"]') == [many]
    assert [output.text for output in read_outputs(f"[{many}{{}}]")] == [f"[{many}{{}}]"]
