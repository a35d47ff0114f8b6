"""A session like an agent's, whose history grows with each call and holds a pasted passage."""

import random
from datetime import timedelta

from assessments.enrollment.summary import refresh_summary
from assessments.models.enrollment import Enrollment
from assessments.transcript.derive import derive_turns
from tests.support.install import PROJECT
from tests.support.recording import chat_reply, chat_request, record

PASSAGE = "zebra-lantern"
CALLS_PER_CONVERSATION = 150


def load(enrollment_id, calls):
    """A conversation's history grows to 300 KB."""
    enrollment, shuffler = Enrollment.objects.get(pk=enrollment_id), random.Random(calls)
    words = [shuffler.randbytes(3).hex() for _ in range(2000)]
    for number in range(calls):
        if number % CALLS_PER_CONVERSATION == 0:
            history = []
        prompt, answer = (" ".join(shuffler.choices(words, k=140)) for _ in range(2))
        history.append(f"Sample step {number}: {'' if history else PASSAGE} {prompt}")
        at = enrollment.started_at + timedelta(milliseconds=2000 * number)
        record(enrollment, chat_request(*history), chat_reply(answer), at=at)
        history.append(answer)
    refresh_summary(enrollment.pk)
    derive_turns(enrollment)


def load_in(install, enrollment_id, calls):
    loading = install.spawn(*in_shell(__name__, f"load({enrollment_id!r}, {calls})"))
    assert loading.wait() == 0, install.log


def in_shell(module, call):
    """The arguments that make `hermes` call a function of a test module."""
    path = f"import sys; sys.path.insert(0, {str(PROJECT)!r})"
    return "shell", "--command", f"{path}; import {module}; {module}.{call}"
