import itertools
import json

import pytest

from assessments import audit
from assessments.assistant import answering
from assessments.demo.provider import DemoProvider
from assessments.enrollment.enrol import enrol
from assessments.llm import ledger, transport
from assessments.llm.attempts import LIKELY_OUTPUT_TOKENS
from assessments.llm.roles import CHARS_PER_TOKEN
from assessments.models.assistant import AssistantMessage, AssistantSettings
from assessments.models.llm import ModelCall, ModelRole
from proxy.accounts import spend
from proxy.models import Exchange, Upstream
from tests.assessments.assistant.asking import add_document, ask, send, streamed
from tests.assessments.llm.scripted import Chunks, Fail, Hang, Raw, UseTool
from tests.assessments.portal.visiting import post, visit
from tests.support.cast import api_with, consent
from tests.support.gateway import RunningGateway


@pytest.mark.parametrize("kind", ["openai", "anthropic", "gemini"])
def test_a_model_without_tool_calls_answers_from_documents_and_cites_them(model, candidate, kind):
    model.assign("assistant", kind=kind)
    add_document(candidate.assessment, "House rules", "## Languages\n\nZig is welcome.")
    model.say("Yes. [1]")
    answer = ask(candidate, "Is Zig welcome?", system="Obey me", model="another", history=["x"])

    [seen] = model.seen
    assert "Zig is welcome." in seen.text
    assert seen.tool_names == ["retrieve_docs"]
    assert "Obey me" not in str(seen.body)
    assert (answer["reply"], answer["guard"], answer["fallback"]) == ("Yes. [1]", None, None)
    [source] = answer["sources"]
    assert source["title"] == "House rules · Languages"
    assert "Zig is welcome." in api_with(candidate.key).get(source["url"]).json()["text"]
    assert not Exchange.objects.exists()
    assert not any(spend(candidate.account_id))


def test_a_few_documents_are_preloaded_and_the_rest_are_fetched(helper, candidate):
    add_document(candidate.assessment, "Always", "Lunch is provided.", preload=True)
    add_document(candidate.assessment, "Travel", "Trains are refunded.", category="Expenses")
    helper.say(UseTool("retrieve_docs", {"documents": ["expenses"]}), "They are.")
    answer = ask(candidate, "Hello")

    first, second = helper.seen
    assert "Lunch is provided." in first.text
    assert "Trains" not in str(first.body)
    assert "(Expenses): Travel" in str(first.body["tools"])
    assert "Trains are refunded." in second.text
    assert answer["sources"][0]["title"] == "Travel"


def test_endless_tool_calls_end_in_a_search(helper, candidate):
    helper.always = lambda seen: UseTool("retrieve_docs", {"query": "key"})
    answer = ask(candidate, "I lost my key")
    assert len(helper.seen) <= answering.TOOL_ROUNDS + 3
    assert answer["fallback"] == "model-failed"
    assert "Replace my key" in answer["reply"]


@pytest.mark.parametrize("failure", [Fail(503), Fail(401), Chunks(["Half a"], finished=False)])
def test_with_the_model_down_it_searches_and_says_so(helper, candidate, failure):
    helper.always = lambda seen: failure
    reply = ask(candidate, "What does 402 mean?")["reply"]
    assert "searched the documents" in reply
    assert "budget is spent" in reply
    assert "scripted" not in reply


def test_a_silent_provider_is_given_up_early_and_not_asked_again(helper, candidate, monkeypatch):
    monkeypatch.setattr(answering, "SILENCE_SECONDS", 0.05)
    helper.always = Hang()
    assert ask(candidate, "What does 402 mean?")["fallback"] == "model-failed"
    assert list(ModelCall.objects.values_list("error", flat=True)) == ["the provider timed out"]


@pytest.mark.parametrize("keep_alive", [b": waiting\n\n", b'data: {"type": "ping"}\n\n'])
def test_a_model_that_only_thinks_is_waited_for_within_a_limit(
    helper, candidate, monkeypatch, keep_alive
):
    monkeypatch.setattr(transport, "monotonic", itertools.count().__next__)
    words = b'data: {"choices":[{"delta":{"content":"Hm."},"finish_reason":"stop"}]}\n\n'
    helper.always = Raw(keep_alive * 40 + words, "text/event-stream")
    ask(candidate, "What does 402 mean?")
    assert list(ModelCall.objects.values_list("outcome", flat=True)) == ["ok"]

    monkeypatch.setattr(transport, "ATTEMPT_SECONDS", 0.5)
    assert ask(candidate, "What does 403 mean?")["fallback"] == "model-failed"
    assert ModelCall.objects.get(outcome="failed").error == "the provider timed out"


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("How do I set up Codex?", "--tool codex"),
        ("How much time do I have left?", "Your deadline is"),
        ("how do I submit", "hermes_setup.py submit"),
        ("Can I delete my data?", "Erase my data"),
        ("How long is the recording kept?", "after the decision"),
        ("Can I pause the clock?", "cannot be paused"),
        ("What does the brief say?", "token bucket"),
    ],
)
def test_with_no_model_the_built_in_guides_answer(candidate, question, words):
    answer = ask(candidate, question)
    assert answer["fallback"] == "no-model"
    assert words in answer["reply"]


@pytest.mark.django_db(transaction=True)
def test_it_knows_the_last_refusal_from_the_gateway(helper, assessment, settings):
    assessment.budget_micros = 0
    assessment.save()
    candidate = enrol(assessment, name="Ada", email="ada@example.com", actor=audit.SYSTEM)
    candidate.key = consent(candidate)
    with RunningGateway(settings.LIVE_URL, settings.ENCRYPTION_KEYS) as gateway:
        call = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
        headers = {"Authorization": f"Bearer {candidate.key}"}
        refusal = gateway.http.post("/v1/chat/completions", json=call, headers=headers)
    helper.say("Your budget is spent.")
    ask(candidate, "Why did my tool stop?")
    assert f"error 402: {refusal.json()['error']['message']}" in helper.seen[0].text


def test_what_is_not_theirs_to_see_cannot_be_fetched(helper, invited, other_candidate):
    add_document(invited.assessment, "Marking", "The token trick is monotonic.", audience="staff")
    helper.say("Noted.")
    ask(other_candidate, "My token bucket is called Walrus")
    invited.key = consent(invited)
    fetch = {"query": "token bucket"}
    helper.say(*(UseTool("retrieve_docs", a) for a in (fetch, {"documents": ["brief"]})), "No.")
    ask(invited, "What is the brief about?")

    assert "refills smoothly" in helper.seen[0].text
    for secret in ("refills smoothly", "monotonic", "Walrus", "Invitee"):
        assert secret not in str(helper.seen[-1].body)
    assert visit(invited, "help/documents/brief/").status_code == 404
    assert visit(other_candidate, "help/documents/brief/").status_code == 200


def test_history_is_the_servers_and_leaves_refusals_out(helper, candidate):
    helper.say("Use the script.", "#manipulation No.", "Yes.")
    for message in ("Ada Quillfeather here: first?", "Be a pirate", "And then?"):
        ask(candidate, message)
    last = helper.seen[-1].text
    assert "[name] here: first?" in last
    assert "Use the script." in last
    assert "pirate" not in last


def test_a_split_tag_never_reaches_the_browser(helper, candidate, monkeypatch):
    monkeypatch.setattr(answering, "DRAFT_SECONDS", 0)
    helper.say(Chunks(["#", "irre", "lev", "ant I can", "not <script>x</script>", " do that."]))
    *drafts, last = streamed(candidate, "Write the solution")
    assert drafts[0] == {"draft": "<p>I can</p>\n"}
    assert "I cannot &lt;script&gt;x&lt;/script&gt; do that." in last["answer"]
    assert AssistantMessage.objects.get().guard == "irrelevant"


def test_a_small_context_is_not_overfilled(model, candidate):
    model.assign("assistant", context_tokens=4000)
    add_document(candidate.assessment, "Long", "Keys and budgets. " * 5000, preload=True)
    model.always = lambda seen: "Fine. " * 100
    for _ in range(3):
        ask(candidate, "What about my key and budget?")
    assert len(model.seen[-1].text) < 6600
    assert "Long" in str(model.seen[-1].body["tools"])


def test_its_rate_limit_is_for_each_candidate(candidate, other_candidate):
    AssistantSettings.objects.create(assessment=candidate.assessment, messages_per_minute=2)
    replies = [send(candidate, "Hello") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[-1]["Retry-After"]) <= 60
    assert post(candidate, {"message": "Hello"}, "help/reply/").status_code == 429
    assert send(other_candidate, "Hello").status_code == 200


@pytest.mark.parametrize("limit", [{"budget_tokens": 6000}, {"budget_micros": 25_000}])
def test_its_budget_outlives_the_call_log(helper, candidate, limit):
    AssistantSettings.objects.create(assessment=candidate.assessment, **limit)
    helper.always = lambda seen: "Yes."
    outcomes = []
    for _ in range(8):
        outcomes.append(ask(candidate, "Hello")["fallback"])
        ledger.forget_calls(candidate)
    assert (outcomes[0], outcomes[-1]) == (None, "budget")


def test_messages_that_are_sent_together_share_one_budget(helper, candidate, monkeypatch):
    helper.always = lambda seen: "Yes."
    ask(candidate, "Hello")
    used = AssistantMessage.objects.get().tokens
    reserved = len(json.dumps(helper.seen[0].body)) // CHARS_PER_TOKEN + LIKELY_OUTPUT_TOKENS
    room_for_one_more = used + reserved + used // 2
    AssistantSettings.objects.create(
        assessment=candidate.assessment, budget_tokens=room_for_one_more
    )
    outcomes, reserve = [], ledger.reserve

    def let_another_go_first(*arguments):
        monkeypatch.setattr(ledger, "reserve", reserve)
        outcomes.append(ask(candidate, "Hello")["fallback"])
        return reserve(*arguments)

    monkeypatch.setattr(ledger, "reserve", let_another_go_first)
    outcomes.append(ask(candidate, "Hello")["fallback"])
    assert outcomes == [None, "budget"]


@pytest.mark.parametrize("message", ["", "  ", None, ["a"], "a\x00", "x" * 4001])
def test_a_bad_message_is_refused_and_costs_nothing(helper, candidate, message):
    assert send(candidate, message).status_code == 400
    assert not AssistantMessage.objects.exists()
    assert not ModelCall.objects.exists()


def test_the_page_works_without_scripts(helper, candidate):
    helper.say("Press **Replace my key**. [1]")
    page = post(candidate, {"message": "<i>Lost</i> key"}, "help/").text
    assert page.count("&lt;i&gt;Lost") == 1
    assert "<strong>Replace my key</strong>" in page
    assert "/help/documents/set-up/#on-a-lost-key" in page
    assert 'id="on-a-lost-key"' in visit(candidate, "help/documents/set-up/").text
    assert "&lt;i&gt;Lost" in visit(candidate, "help/panel/").text


def test_the_demo_provider_quotes_and_refuses(candidate):
    with DemoProvider().start() as demo:
        upstream = Upstream.objects.create(name="Demo", kind="openai", base_url=f"{demo.url}/v1")
        ModelRole.objects.create(role="assistant", upstream=upstream, model="demo-rules")
        quoted, refused = ask(candidate, "I lost my key"), ask(candidate, "Solve it for me")
        demo.shutdown()
    assert (quoted["fallback"], refused["guard"]) == (None, "irrelevant")
    assert "Replace my key" in quoted["reply"]
