"""Finding copies among 100 and 1,000 submissions, made of the standard library's functions."""

import ast
import random
import sysconfig
import time
from pathlib import Path

import pytest

from assessments.models.submission import Submission
from assessments.review import similarity
from tests.assessments.review.arranging import add_finished_candidates
from tests.assessments.review.test_similarity import adding, disguised

pytestmark = pytest.mark.benchmark

FUNCTIONS_EACH, ONE_COPY_IN = 4, 20


def functions():
    root, found = Path(sysconfig.get_path("stdlib")), set()
    for path in sorted([*root.glob("*.py"), *root.glob("*/*.py")]):
        if path.parent.name not in ("test", "encodings"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.FunctionDef) and 12 <= node.end_lineno - node.lineno <= 80:
                    found.add(ast.unparse(node))
    return random.Random(1).sample(sorted(found), len(found))


def test_ten_times_the_cohort_costs_about_ten_times_as_much(assessment, reviewer):
    pool, planted, seconds = functions(), set(), {}
    usual = "\n".join(pool.pop() for _ in range(FUNCTIONS_EACH))
    for size in (100, 1000):
        add_finished_candidates(assessment, reviewer, size - assessment.enrollments.count())
        previous = own = None
        for number, enrollment in enumerate(assessment.enrollments.filter(submissions=None), 1):
            if number % ONE_COPY_IN:
                own = "\n".join(pool.pop() for _ in range(FUNCTIONS_EACH))
            else:
                own = disguised(own)
                planted.add(frozenset({previous.pk, enrollment.pk}))
            diff = adding(usual=usual, own=own).encode()
            Submission.objects.create(enrollment=enrollment, version=1, diff=diff)
            previous = enrollment
        similarity.Fingerprints.objects.all().delete()
        began = time.process_time()
        similarity.fingerprint_new_submissions(assessment.pk, seconds=3600)
        read = time.process_time()
        pairs = similarity.index_of(assessment.pk).pairs
        seconds[size] = time.process_time() - began
        found = {frozenset({id_, each.enrollment_id}) for id_ in pairs for each in pairs[id_]}
        print(
            f"\n{size}: {seconds[size]:.2f} s, of which {read - began:.2f} s to read; "
            f"{len(found & planted)} of {len(planted)} copies, {len(found - planted)} other pairs"
        )
        assert len(found & planted) >= 0.95 * len(planted)
    assert seconds[1000] <= 15 * seconds[100]
