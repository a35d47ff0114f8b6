"""The code is the standard library's own, so it is real, and unlike from module to module."""

import ast
import colorsys
import fnmatch
import inspect
import re
import sched
import shlex

import pytest

from assessments import audit
from assessments.authoring.editing import set_starter
from assessments.enrollment import lifecycle
from assessments.lib.trees import Tree, zip_chunks
from assessments.privacy import requests
from assessments.submission.submit import submit
from tests.assessments.review.arranging import make_blind, url
from tests.support.cast import api_for, pages_for, started

ORIGINAL, OTHER, THIRD, USUAL = map(inspect.getsource, (colorsys, fnmatch, sched, shlex))


def disguised(source):
    """Other names, no comments, and other white space."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for field in ("id", "arg", "name"):
            if isinstance(getattr(node, field, None), str):
                setattr(node, field, f"my_{getattr(node, field)}")
    return ast.unparse(tree).replace("    ", "\t")


def adding(**files):
    return "".join(
        f"--- /dev/null\n+++ b/{name}.py\n@@ -0,0 +1,{len(lines)} @@\n"
        + "".join(f"+{line}\n" for line in lines)
        for name, text in files.items()
        for lines in [text.splitlines()]
    )


@pytest.fixture
def submitter(assessment):
    def make(name, **files):
        enrollment = started(assessment, f"{name} Sampleton", f"{name}@example.com")
        submit(enrollment, adding(**files))
        return enrollment

    return make


def similar_to(user, enrollment):
    found = api_for(user).get(f"/api/v1/enrollments/{enrollment.pk}/submission/").json()
    return {each["enrollment"]: each["share"] for each in found["similar_to"]}


def test_a_disguised_and_padded_copy_is_pointed_out(submitter, reviewer):
    first = submitter("ida", colours=ORIGINAL)
    copy = submitter("jon", padding=THIRD, elsewhere=disguised(ORIGINAL))
    unlike = submitter("kit", own=OTHER)
    assert similar_to(reviewer, first).keys() == {str(copy.pk)}
    assert similar_to(reviewer, copy).keys() == {str(first.pk)}
    assert similar_to(reviewer, unlike) == {}

    pages = pages_for(reviewer)
    assert pages.get(url("cohort", "limiter")).text.count("Shares code") == 2
    assert url("similar", first, copy) in pages.get(url("submission", first)).text
    page = pages.get(url("similar", first, copy)).text
    assert "my_maxc" in page and "colours.py" in page and "padding.py" not in page
    assert "same model often get the same code" in " ".join(page.split())


def test_names_white_space_and_paths_count_for_nothing(submitter, reviewer):
    renamed = re.sub(r"\b(maxc|minc|rgb_to_\w+)\b", r"own_\1", ORIGINAL)
    first = submitter("ida", colours=ORIGINAL)
    copy = submitter("jon", moved=renamed.replace("    ", "\t").replace(" = ", "="))
    assert similar_to(reviewer, first) == {str(copy.pk): 1}


def test_what_is_common_in_the_cohort_is_discounted(submitter, reviewer):
    own = [ORIGINAL, ORIGINAL, OTHER, THIRD, ""]
    people = [submitter(f"p{n}", usual=USUAL, own=text or "pass") for n, text in enumerate(own)]
    found = [set(similar_to(reviewer, person)) for person in people]
    assert found == [{str(people[1].pk)}, {str(people[0].pk)}, set(), set(), set()]


def test_starter_code_that_was_moved_counts_for_nothing(assessment, submitter, reviewer):
    archive = b"".join(zip_chunks(Tree.of({"given.py": USUAL.encode(), "README": b""})))
    set_starter(assessment, "starter.zip", archive, audit.SYSTEM)
    first, _ = submitter("ida", moved=USUAL, own=OTHER), submitter("jon", moved=USUAL, own=THIRD)
    assert similar_to(reviewer, first) == {}


def test_it_respects_access_blind_review_withdrawal_and_erasure(
    transactional_db, assessment, submitter, reviewer, outsider
):
    signed = ORIGINAL.replace("def rgb_to_hls(r, g, b):", "def rgb_to_hls(r, g, b):  # by Idalia")
    first, copy = submitter("Idalia", a=signed), submitter("Jonquil", a=signed)
    copy.reviewers.add(outsider)
    assert similar_to(outsider, copy) == {}
    assert pages_for(outsider).get(url("similar", copy, first)).status_code == 404

    make_blind(assessment)
    page = pages_for(reviewer).get(url("similar", copy, first)).text
    assert "by [candidate]" in page and "Idalia" not in page and "Jonquil" not in page

    lifecycle.withdraw(first)
    assert similar_to(reviewer, copy) == {}
    lifecycle.undo_withdrawal(first)
    assert similar_to(reviewer, copy)
    requests.erase(first, audit.SYSTEM)
    assert similar_to(reviewer, copy) == {}
