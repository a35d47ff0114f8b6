"""The consent notice, as Markdown. Raise NOTICE_VERSION whenever its wording changes."""

import hashlib
import re
from dataclasses import dataclass

from assessments.enrollment.terms import WITHDRAWAL_DAYS, Recipient, Terms, current_terms
from assessments.lib.formatting import days
from assessments.models.assessment import Assessment
from assessments.models.organisation import Organisation

NOTICE_VERSION = 2


@dataclass(frozen=True)
class Notice:
    # The few facts that decide the matter, and then all of it.
    summary: str
    details: str
    terms: Terms
    version: int

    @property
    def text(self) -> str:
        return f"### In short\n\n{self.summary}\n\n{self.details}"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def notice_for(assessment: Assessment) -> Notice:
    terms = current_terms(assessment)
    sections = {
        "Who is asking, and why": _who(assessment, terms),
        "What is recorded": _recorded(terms),
        "Who receives it": _receivers(terms),
        "How it is judged": _judging(terms) + _checks(terms) + _COMPARED,
        "How long it is kept": _periods(terms),
        "Your choices": _choices(terms),
    }
    details = "\n\n".join(f"### {heading}\n\n{body}" for heading, body in sections.items())
    return Notice(_summary(terms), details, terms, NOTICE_VERSION)


def _summary(terms: Terms) -> str:
    recorded = (
        "everything that your AI tool sends and receives with our key, such as your prompts, "
    )
    recorded += "your files and command output"
    if terms.get("snapshots"):
        recorded += "; and snapshots of your project's files as they change"
    if terms.get("cursor_hooks"):
        recorded += "; and what Cursor's AI does in the project, if you set it up"
    helps = []
    if terms.get("checks"):
        helps.append("Hidden tests are run on your code.")
    if terms["model_analysis"]:
        helps.append("A model also analyses your work, as advice only.")
    unrecorded = "take it unrecorded at no disadvantage, " if terms["allow_unrecorded"] else ""
    who = f"{_plain(terms['organisation'])} records" if terms["organisation"] else "We record"
    provider = _names(terms["providers"]) or "the model provider"
    facts = [
        f"**{who}** {recorded}. Not your screen, camera or keystrokes.",
        "**Our hiring admins and your reviewers can read it,** and your questions to the product "
        f"owner. What your tool sends goes to {provider}.",
        " ".join(["**People decide.**", *helps]),
        f"**It is erased {days(terms['retention_days'])} after the decision,** and the hiring "
        f"record after {days(terms['record_retention_days'])}.",
        f"**You can** {unrecorded}decline, download what we hold, or withdraw at any time.",
    ]
    if rules := _plain(terms["rules"]):
        facts.append(f"**The rules.** {rules}")
    return "\n".join(f"- {fact}" for fact in facts)


_RECORDED = """\
If you accept, you get a personal key for your AI coding tool. Everything that the tool sends or \
receives with that key is recorded, with its time and cost.

**That is more than you type.** Tools also send the files they read, the output of commands, your \
login name, folder paths, the state of your git repository and device identifiers. Work in a \
folder that holds nothing private. Keys and tokens that we recognise are blanked before they are \
stored, but we cannot recognise them all."""

_CURSOR_HOOKS = """\
**If you set up Cursor,** hooks in your project also report what you do with its AI there, on your \
own Cursor account and without your key: your prompts, its replies and thinking, its edits (Tab \
completions too), the commands that it runs and their output, and the files that it reads. The \
set-up script's `undo` removes them."""

_SNAPSHOTS = """\
**Snapshots of your project's files are recorded too.** From Start until you submit or your time \
is up, while the set-up script is running, it sends us the files in your project folder and its \
git worktrees each time they change, whether you or a tool changed them. It also sends your commit \
messages, the times when it was running, and the command and output of tests that you run through \
it. Files that git ignores, and anything outside the project, are not sent. Reviewers can step \
through the snapshots and see which changes came through your AI tool. So can you, on your page.

If your time runs out before you submit, your last snapshot from before the deadline is \
**submitted automatically**, and marked so. You can still send a late version."""


_COMPARED = """

Submissions are compared with each other, and reviewers are shown passages that two of them share. \
If you are interviewed about your work, the questions and notes of your answers are kept with it."""


def _recorded(terms: Terms) -> str:
    named = {"cursor_hooks": _CURSOR_HOOKS, "snapshots": _SNAPSHOTS}
    more = [text for key, text in named.items() if terms.get(key)]
    rest = "anything else you do" if more else "anything you do"
    also = (
        "We also keep your name, your email address, this notice and what you submit. Your screen, "
        f"camera, keystrokes and {rest} without the key are not recorded."
    )
    return "\n\n".join([_RECORDED, *more, also])


def _who(assessment: Assessment, terms: Terms) -> str:
    organisation = _plain(terms["organisation"]) or "The organisation that invited you"
    basis = Organisation.Basis(terms["lawful_basis"]).label
    contact = _plain(terms["contact_email"]) or "the person who sent you this link"
    return (
        f"{organisation} is responsible for your data, and uses it only to assess your work on "
        f"“{_plain(assessment.title)}” for your application. The legal basis is {basis}. "
        f"For any question or request, write to {contact}."
    )


def _receivers(terms: Terms) -> str:
    either_route = (
        ", even if you take the assessment unrecorded" if terms["allow_unrecorded"] else ""
    )
    helper = _names(terms["assistant_providers"])
    lines = [
        "- **Our hiring admins, and the reviewers assigned to you,** can read the recording. "
        "Your page shows how often it was opened.",
        f"- **The model provider** receives all that your tool sends, and handles it under its own "
        f"terms: {_names(terms['providers']) or 'none has been set up yet'}.",
        "- **Your tool's maker** may receive it too. Cursor, for one, sends every request through "
        "its own servers.",
        "- **Questions to the help assistant** on your page are stored, "
        + (
            f"sent to {helper} to be answered, "
            if helper
            else "may be sent to a model provider that is still to be chosen, "
        )
        + "and are not shown to reviewers. They cost none of your budget. Admins see those that it "
        "could not answer, without your name.",
        "- **Questions to the product owner** about the task are stored, and **reviewers read "
        f"them**{either_route}. The help assistant's model may be sent them, to choose the answer.",
    ]
    if systems := terms.get("tracking_systems"):
        lines.append(
            f"- **Our applicant-tracking system** ({', '.join(systems)}) tells us where your "
            "application stands. We keep its ids, its link, the job and each change of stage or "
            "status. We write a note on it when you submit, decline, withdraw, run out of time or "
            "let the invitation expire; if one of those is undone or you are invited afresh; and "
            "when the review is done. A note holds no score and "
            "none of your work, and it stays there after your data here is erased. A hash of the "
            "application's id stays here, so that you are not invited again by mistake."
        )
    transfers = _plain(terms["transfers"]) or "A provider may process it in another country."
    return "\n".join(lines) + f"\n\n{transfers}"


def _judging(terms: Terms) -> str:
    if not terms["model_analysis"]:
        return "People read your work and people decide. No model analyses, scores or ranks it."
    provider = _names(terms["analysis_providers"]) or "a model provider that is still to be chosen"
    return (
        "People decide. To help them, **a model also analyses your work**: it summarises your "
        "session, answers reviewers' questions about it, and may rank your solution against other "
        f"candidates'. For this your work is sent, with your name and email address removed, to "
        f"{provider}. What the model writes is advice, and it never rejects anyone."
    )


def _checks(terms: Terms) -> str:
    if not terms.get("checks"):
        return ""
    what = "what you submit" + (" and on your snapshots" if terms.get("snapshots") else "")
    return (
        f"\n\n**Your code is run.** Tests that you do not see are run on {what}, in a sandbox with "
        "no network. Reviewers see the results, which never reject anyone. Once you can no longer "
        "submit, your download has your totals."
    )


def _periods(terms: Terms) -> str:
    text = (
        f"The recording, your submission and anything derived from them are erased "
        f"**{days(terms['retention_days'])}** after the decision, or after your last activity if "
        f"nobody decides. The hiring record (your name, email address, this consent, scores and "
        f"the decision) is erased after **{days(terms['record_retention_days'])}**."
    )
    if minimum := terms["minimum_retention_days"]:
        text += (
            f" We have to keep both for at least **{days(minimum)}**. If you withdraw or ask for "
            "erasure sooner, access is restricted at once and erasure follows when that time is up."
        )
    return text + " A legal claim can delay erasure; your page would say so."


def _choices(terms: Terms) -> str:
    lines = [
        "- **Decline.** Nothing is recorded, and we are told that you declined.",
        "- **Withdraw** at any time, in one step. Your key stops and reviewers can no longer open "
        f"your session. You can undo this for {days(WITHDRAWAL_DAYS)}; then the content is erased.",
        "- **See and download** what is held about you, from this page. Once we have decided, the "
        "download leaves out the review and the decision until we have told you, and for "
        f"{days(terms['review_held_days'])} at most. You can still ask us for them.",
        "- **Ask** for erasure, a correction, the removal of a private passage, or for a person to "
        "look at the decision again. You can also object, or complain to your data protection "
        "authority.",
    ]
    if terms["allow_unrecorded"]:
        lines.insert(
            0,
            "- **Take the assessment unrecorded,** with your own tools. The brief and the time are "
            "the same, only what you submit or ask the product owner is reviewed, and it does not "
            "count against you." + (" No snapshots are taken." if terms.get("snapshots") else ""),
        )
    return "\n".join(lines)


def _names(recipients: list[Recipient]) -> str:
    return ", ".join(
        _plain(named.get("operator") or f"{named['name']} ({named['host']})")
        for named in recipients
    )


def _plain(text: str) -> str:
    """An admin's words are text in the notice, not Markdown."""
    return re.sub(r"([\\`*_\[\]<>#|~])", r"\\\1", " ".join(text.split()))
