import pytest

from assessments import audit
from assessments.assistant import conversation
from assessments.enrollment import lifecycle
from assessments.enrollment.notice import notice_for
from assessments.llm.transport import finish
from assessments.models.assistant import AssistantMessage, AssistantSettings
from assessments.models.llm import ModelCall
from assessments.portal.help_documents import documents_for
from assessments.privacy import erasure, requests
from assessments.privacy.passages import remove_waiting_passages
from proxy.models import Upstream
from tests.assessments.assistant.asking import ask, streamed
from tests.assessments.llm.scripted import Chunks
from tests.assessments.portal.visiting import visit
from tests.assessments.privacy.test_export import files_of
from tests.support.cast import api_for, consent

PASSAGE = "the zebra-lantern password"
committing = pytest.mark.django_db(transaction=True)


def kept():
    return str([*AssistantMessage.objects.values(), *ModelCall.objects.values()])


def under_way(candidate, message):
    drafts = conversation.ask(candidate, message, documents_for(candidate))
    next(drafts)
    return drafts


def erase(candidate):
    requests.erase(candidate, audit.SYSTEM)
    erasure.finish()


def remove_passage(candidate):
    requests.ask_for_removal(candidate, PASSAGE)
    remove_waiting_passages()


def test_before_consent_and_after_withdrawal_it_only_searches(helper, invited, candidate):
    lifecycle.withdraw(candidate)
    for person in (invited, candidate):
        [line] = streamed(person, "What is recorded?")
        assert "searched the documents" in line["answer"]
    assert not helper.seen
    assert kept() == "[]"


def test_a_provider_that_the_notice_did_not_name_gets_nothing(helper, invited):
    assert "sent to scripted-openai (127.0.0.1)" in notice_for(invited.assessment).text
    invited.key = consent(invited)
    base_url = helper.url.replace("127.0.0.1", "localhost") + "/v1"
    other = Upstream.objects.create(name="Other", kind="openai", base_url=base_url)
    AssistantSettings.objects.create(assessment=invited.assessment, upstream=other, model="m")

    assert "not in the notice that you accepted" in ask(invited, "Hello")["reply"]
    assert not helper.seen
    assert "sent to Other (localhost) to be answered" in notice_for(invited.assessment).text


def test_a_notice_from_before_any_model_allows_one_later(model, candidate):
    assert "may be sent to a model provider that is still" in candidate.consent.notice_text
    model.assign("assistant")
    model.say("Hello.")
    assert ask(candidate, "Hello")["reply"] == "Hello."


@pytest.mark.parametrize("finished", [True, False])
def test_personal_information_is_counted_and_not_kept(helper, candidate, finished):
    helper.say(Chunks(["Leave diabetes out. #personal", "-info"], finished), "Yes.")
    answer = ask(candidate, "I have diabetes")
    ask(candidate, "Hello")
    assert answer["guard"] == "personal-info"
    assert "#" not in answer["reply"]
    assert "personal-info" in kept()
    assert "diabetes" not in kept() + helper.seen[-1].text


def test_a_pasted_key_is_neither_sent_nor_kept(helper, candidate):
    helper.say("Try again.")
    ask(candidate, f"Is {candidate.key} right?")
    assert candidate.key not in kept() + helper.seen[0].text


def test_an_abandoned_reply_keeps_its_cost_and_no_words(helper, candidate):
    helper.say("A long enough reply.")
    under_way(candidate, PASSAGE).close()
    assert AssistantMessage.objects.get().tokens > 0
    assert PASSAGE not in kept()


@committing
def test_it_is_exported_rewritten_and_erased_with_the_rest(helper, candidate, admin):
    helper.say(f"Change {PASSAGE} now.")
    ask(candidate, f"I pasted {PASSAGE} by mistake")
    assert PASSAGE in str(files_of(visit(candidate, "export/")))
    by_admin = str(files_of(api_for(admin).get(f"/api/v1/enrollments/{candidate.pk}/export/")))
    assert (PASSAGE in by_admin, "this copy was made by staff" in by_admin) == (False, True)

    remove_passage(candidate)
    assert "by mistake" in kept()
    assert "zebra" not in kept()
    erase(candidate)
    assert kept() == "[]"


@committing
@pytest.mark.parametrize("take_back", [erase, remove_passage, lifecycle.withdraw])
def test_a_reply_in_flight_brings_nothing_back(helper, candidate, take_back):
    helper.say(f"Well, about {PASSAGE}.")
    drafts = under_way(candidate, f"I pasted {PASSAGE}")
    take_back(candidate)
    finish(drafts)
    assert "zebra" not in kept()
    assert len(helper.seen) == 1
    assert AssistantMessage.objects.exists() == (take_back is not erase)
