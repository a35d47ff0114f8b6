import pytest

from tests.assessments.privacy.populating import populate


@pytest.fixture
def ada(transactional_db, candidate, admin):
    return populate(candidate, admin, "zebra-lantern")


@pytest.fixture
def bruno(transactional_db, other_candidate, admin):
    return populate(other_candidate, admin, "walrus-compass")
