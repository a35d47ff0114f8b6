"""Answers a reviewer's question in two calls: one to plan the search, one to read its results."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from django.db import transaction

from assessments import access, masking
from assessments.enrollment.terms import may_analyse
from assessments.insights import consent_and_budget, prompts, ratings, reply_schemas, threads
from assessments.insights.excerpts import Context, check_citations
from assessments.insights.personal_remarks import within_bounds
from assessments.insights.searching import Search
from assessments.insights.semantic import Semantic
from assessments.insights.sources import Source
from assessments.insights.stand_ins import StandIns
from assessments.lib.errors import Conflict, Refused
from assessments.llm import calls
from assessments.llm.context import clean, clip, group, tag
from assessments.llm.errors import ModelError
from assessments.llm.ledger import Budget
from assessments.llm.prompts import Prompt
from assessments.llm.roles import Target, impatient, is_assigned, target_for
from assessments.masking import withhold
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Excerpt, Question
from assessments.models.llm import Role
from assessments.models.staff import User
from proxy.archive.rewriting import replace

MAX_QUESTION_CHARS = 2000
MAX_SESSIONS = 200
EARLIER_QUESTIONS = 6
NOTHING_FOUND = "The search found nothing that bears on this question."


def obstacle(user: User, assessment: Assessment, enrollment: Enrollment | None) -> str:
    """Why nothing can be asked here; empty if it can."""
    if enrollment:
        return consent_and_budget.obstacle(enrollment, Role.ASK)
    if not assessment.model_analysis:
        return consent_and_budget.SWITCHED_OFF
    if not any(map(may_analyse, _readable(user, assessment))):
        return "None of the candidates whom you can open has begun and accepted model analysis."
    return consent_and_budget.missing_model(Role.ASK)


def ask(
    user: User,
    assessment: Assessment,
    enrollment: Enrollment | None,
    text: str,
    thread: UUID | None = None,
) -> Question:
    """Ask about one session, or with None about all. A model's failure is stored in `error`."""
    text = clean(text).replace("\r\n", "\n").strip()
    if not text:
        raise Refused("Write a question first.")
    if len(text) > MAX_QUESTION_CHARS:
        raise Refused(f"A question can have at most {MAX_QUESTION_CHARS:,} characters.")
    if reason := obstacle(user, assessment, enrollment):
        raise Conflict(reason)
    if ratings.asks_for_rating(text) and not _has_scored(user, assessment, enrollment):
        raise Conflict(ratings.WAITS)
    question = Question(
        assessment=assessment,
        enrollment=enrollment,
        asked_by=user,
        thread=thread or uuid4(),
        text=text,
    )
    earlier = threads.questions_of(user, assessment, enrollment).filter(thread=question.thread)
    if thread and not earlier.exists():
        raise Refused("That conversation is not one of yours here, or is no longer available.")
    asking = _Asking(question, list(earlier.filter(error="").prefetch_related("concerns")))
    try:
        asking.answer()
    except ModelError as problem:
        question.error, question.queries, asking.excerpts = str(problem), [], []
    if stand_ins := asking.stand_ins:
        question.answer = stand_ins.restore(question.answer)
        question.queries = list(map(stand_ins.restore, question.queries))
    with transaction.atomic():
        consent_and_budget.require_consent(asking.concerned, lock=True)
        # This attempt takes the place of one that failed.
        earlier.filter(text=text).exclude(error="").delete()
        question.save()
        question.concerns.set(asking.concerned)
        Excerpt.objects.bulk_create(asking.excerpts)
    return question


def _has_scored(user: User, assessment: Assessment, enrollment: Enrollment | None) -> bool:
    """Whether opinions are open to the user on everyone whom the question is about."""
    about = access.listed_sessions(user).filter(assessment=assessment).exclude(started_at=None)
    about = about.filter(pk=enrollment.pk) if enrollment else about
    return about.filter(access.opinions_are_open(user)).count() == about.count()


def _readable(user: User, assessment: Assessment) -> list[Enrollment]:
    begun = access.listed_sessions(user).filter(assessment=assessment)
    latest_first = begun.exclude(consented_at=None).order_by("-consented_at")
    return list(latest_first.prefetch_related("assessment", "consents"))


class _Asking:
    def __init__(self, question: Question, earlier: list[Question]) -> None:
        self.question = question
        self.user, self.assessment = question.asked_by, question.assessment
        self.target = impatient(target_for(Role.ASK))
        self.excerpts: list[Excerpt] = []
        # An answer that drew on someone who is now closed to analysis is not sent again.
        self.earlier = [
            asked
            for asked in earlier[-EARLIER_QUESTIONS:]
            if all(map(may_analyse, asked.concerns.all()))
        ]
        self.concerned = [question.enrollment] if question.enrollment else []
        self._concern([person for asked in self.earlier for person in asked.concerns.all()])
        typed = "\n".join(asked.text for asked in (*self.earlier, question))
        self.named = masking.named_in(typed, self.assessment.enrollments.all())
        self.stand_ins = None
        if self.assessment.blind_review and not self.user.is_admin:
            searched = (
                self.concerned if question.enrollment else _readable(self.user, self.assessment)
            )
            self.stand_ins = StandIns({*self.named, *searched[:MAX_SESSIONS]})

    def answer(self) -> None:
        question = self.question
        asked = self._anonymous(question.text)
        conversation = "\n".join([self._history(), tag("question", asked)]).strip()
        planned = calls.structured(self._call(prompts.SEARCH, conversation), reply_schemas.Searches)
        queries = [
            query.strip()[:200] for query in planned.value.queries[: reply_schemas.MAX_QUERIES]
        ]
        question.queries = list(dict.fromkeys(filter(None, [asked, *queries])))
        question.model = planned.model

        found = self._search()
        context = Context(question, found, self.target.input_chars - len(conversation))
        if not context.citable:
            question.answer = NOTHING_FOUND
            return
        self.excerpts = context.excerpts
        shown = {excerpt.enrollment for excerpt in self.excerpts}
        self._concern([person for person in shown if person])
        if left_out := {source.enrollment for source in found} - shown - {None}:
            question.notes.append(f"Matches in {len(left_out)} more sessions did not fit.")

        shape = reply_schemas.answered(
            context.citable, reply_schemas.most_items(self.target.max_output_tokens)
        )
        may_rate = _has_scored(self.user, self.assessment, question.enrollment)
        rule = "" if may_rate else f"\n{ratings.RULE}"
        call = self._call(prompts.ANSWER, f"{context.text}\n{conversation}{rule}")
        result = calls.structured(call, shape)
        question.prompt_version = result.prompt_version
        written = clip(result.value.answer.strip(), 4 * reply_schemas.ANSWER_CHARS)
        question.answer = within_bounds(written)
        if question.answer != written:
            question.notes.append("Part of the answer went beyond work conduct, and was removed.")
        if (
            not may_rate
            and (unrated := ratings.without_ratings(question.answer)) != question.answer
        ):
            question.answer = unrated
            question.notes.append(
                f"Part of the answer was a rating, and was removed. {ratings.WAITS}"
            )
        if question.answer:
            question.dropped_citations = check_citations(result.value.citations, context.citable)
        elif not written:
            question.notes.append("The model wrote no answer. Try other words, or another model.")
        question.supported = any(excerpt.quotes for excerpt in self.excerpts)

    def _search(self) -> list[Source]:
        question = self.question
        search = Search(self.user, question.queries)
        if is_assigned(Role.EMBEDDING):
            target = target_for(Role.EMBEDDING)
            search.semantic = Semantic(
                self.assessment, target, self._budget(target), self.concerned
            )
            search.vectors = search.semantic.query_vectors(question.queries, question.enrollment)
        if question.enrollment:
            question.sessions_searched = 1
            found = search.in_session(question.enrollment)
        else:
            found = search.across(self.assessment, self._sessions())
        if search.semantic and search.semantic.note:
            question.notes.append(search.semantic.note)
        return found

    def _sessions(self) -> list[Enrollment]:
        readable = _readable(self.user, self.assessment)
        allowed = list(filter(may_analyse, readable))
        notes = self.question.notes
        if closed := len(readable) - len(allowed):
            notes.append(
                f"Not searched, for want of consent to analysis: {closed} of {len(readable)}."
            )
        if len(allowed) > MAX_SESSIONS:
            notes.append(
                f"Only the latest {MAX_SESSIONS} of {len(allowed)} sessions were searched."
            )
        self.question.sessions_searched = min(len(allowed), MAX_SESSIONS)
        return allowed[:MAX_SESSIONS]

    def _history(self) -> str:
        if not self.earlier:
            return ""
        longest = self.target.input_chars // 8 // len(self.earlier)
        return group(
            "conversation_so_far",
            *(
                tag(name, clip(self._anonymous(text), longest))
                for asked in self.earlier
                for name, text in (("asked", asked.text), ("answered", asked.answer))
            ),
        )

    def _anonymous(self, text: str) -> str:
        """A name becomes the label that the sources use, unless that would unblind a review."""
        if self.stand_ins:
            return self.stand_ins.hide(text)
        for person in self.named if not self.question.enrollment else ():
            mentions = masking.mention_finder([person])(text)
            text = replace(text, [span._replace(mark=str(person)) for span in mentions])
        return withhold(text, [*self.named, *self.concerned])

    def _concern(self, people: Sequence[Enrollment]) -> None:
        self.concerned = list(dict.fromkeys([*self.concerned, *people]))

    def _budget(self, target: Target) -> Budget:
        if enrollment := self.question.enrollment:
            return consent_and_budget.session_budget(enrollment, target)
        return consent_and_budget.assessment_budget(self.assessment, target)

    def _call(self, prompt: Prompt, message: str) -> calls.Call:
        return calls.Call(
            Role.ASK,
            prompt,
            message,
            self._budget(self.target),
            self.concerned,
            target=self.target,
            before_attempt=lambda: consent_and_budget.require_consent(self.concerned),
        )
