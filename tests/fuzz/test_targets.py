"""The fuzzing targets still run, without atheris: on their seeds, whole and damaged."""

import random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_for_its_seeds_and_for_damaged_ones(name):
    check, seeds, chance = TARGETS[name].check, TARGETS[name].seeds(), random.Random(name)
    assert len(seeds) >= 5
    for seed in [b"", *chance.sample(seeds, min(len(seeds), 20))]:
        check(seed)
        for _ in range(5):
            at = chance.randint(0, len(seed))
            check(seed[:at] + chance.randbytes(2) + seed[at + chance.randint(0, 20) :])
