import pytest

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.lib.errors import Conflict
from assessments.models.assistant import AssistantMessage, AssistantSettings
from assessments.models.llm import PromptVersion
from assessments.providers.upstreams import delete_upstream
from tests.assessments.assistant.asking import ask
from tests.support.cast import pages_for
from tests.support.words import words_in

OVERVIEW = "/admin/settings/assistant/"
OWN = f"{OVERVIEW}limiter/"
PROMPT = "Be terse. Mark refusals #irrelevant, #personal-info or #manipulation."
FORM = {
    "context_tokens": 32000,
    "budget_micros": "1",
    "budget_tokens": 100_000,
    "messages_per_minute": 20,
    "messages_per_day": 300,
}


def test_a_prompt_without_the_guards_is_refused_in_both_places(admin, assessment):
    weak, pages = PROMPT.replace("#manipulation", "so"), pages_for(admin)
    for url, form in (
        (OWN, FORM | {"prompt": weak, "save": ""}),
        ("/admin/settings/prompts/assistant/", {"text": weak}),
    ):
        assert "mark a reply with #manipulation" in pages.post(url, form).text
    assert not AssistantSettings.objects.exists()
    assert not PromptVersion.objects.exists()


def test_an_assessment_has_its_own_prompt_provider_and_key(admin, model, candidate):
    pages, upstream = pages_for(admin), model.upstream()
    own = FORM | {"prompt": PROMPT, "upstream": upstream.pk, "model": "small", "save": ""}
    assert pages.post(OWN, own | {"api_key": "own-sample-key"}).status_code == 302
    assert pages.post(OWN, own).status_code == 302
    model.always = lambda seen: "Yes."
    ask(candidate, "Hello")

    [seen] = model.seen
    assert seen.system.startswith(PROMPT)
    assert (seen.body["model"], seen.headers["authorization"]) == ("small", "Bearer own-sample-key")
    assert "own-sample-key" not in pages.get(OWN).text + str(AssistantSettings.objects.values())
    with pytest.raises(Conflict, match="the assistant of"):
        delete_upstream(upstream, audit.SYSTEM)

    pages.post(OWN, own | {"upstream": model.upstream("anthropic").pk})
    ask(candidate, "Hello")
    assert model.seen[-1].headers["x-api-key"] == "scripted-provider-key"


def test_a_prompt_is_tried_before_it_is_saved(admin, helper, assessment):
    helper.say("#irrelevant Not that.")
    page = pages_for(admin).post(OWN, FORM | {"prompt": PROMPT, "message": "A poem?", "try": ""})
    assert helper.seen[0].system.startswith(PROMPT)
    assert "Refused: #irrelevant" in page.text
    assert not AssistantSettings.objects.exists()
    assert not AssistantMessage.objects.exists()


def test_admins_see_only_unanswered_questions_and_no_names(admin, reviewer, helper, candidate):
    helper.say("#unanswered Ask the team.", "Yes.", "#irrelevant No.")
    answer = ask(candidate, "Ada Quillfeather asks: is parking free?")
    ask(candidate, "May I use Zig?")
    ask(candidate, "A poem?")
    assert (answer["reply"], answer["guard"]) == ("Ask the team.", None)

    page = pages_for(admin).get(OVERVIEW).text
    assert "is parking free?" in page
    assert "<b>1</b><small>Refused: off topic" in page
    assert not {"quillfeather", "zig", "poem"} & words_in(page)
    assert pages_for(reviewer).get(OVERVIEW).status_code == 403
    lifecycle.withdraw(candidate)
    assert "parking" not in pages_for(admin).get(OVERVIEW).text


def test_a_search_that_misses_counts_as_unanswered(candidate):
    ask(candidate, "Is parking at the office free of time limits on Sundays?")
    assert len(ask(candidate, "What does 402 mean?")["sources"]) == 1
    assert list(AssistantMessage.objects.values_list("unanswered", flat=True)) == [True, False]
