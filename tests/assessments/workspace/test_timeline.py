from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from assessments.timeline.axis import TICK_ROOM, Axis


def test_the_axis_is_labelled_at_round_times():
    axis = Axis([7 + 60 * minute for minute in range(114)], idle=600)
    assert [(second - 7) / 60 for second in axis.ticks(7)] == [0, 30, 60, 90, 113]


@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=20))
def test_labels_leave_each_other_room(seconds):
    axis = Axis(seconds, idle=600)
    places = [axis.place(second) for second in axis.ticks(seconds[0])]
    assert all(after - before > TICK_ROOM - 0.1 for before, after in pairwise(places))
