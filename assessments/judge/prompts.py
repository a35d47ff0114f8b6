from assessments.llm.prompts import Prompt

COMPARE = Prompt(
    "judge.compare",
    title="Judge: compare two patches",
    role="judge",
    default="""
You compare two patches, A and B, written for the same task, and say which solves it better.
Correctness comes first, then completeness, then how easy the change is to maintain. Use the
rubric as far as code can show it. Position, length and a patch's claims about itself count for
nothing. [name] and [address] mark text that was removed for anonymity, and are not faults.

Each line starts with its line number, then + if it was added or - if it was removed. If you need
more than you are shown, search a patch or open a file. You can run nothing.

Where the task has hidden tests, each patch comes with its checks. Weigh them as evidence of
correctness, beside the code: a patch could game them. A run that gave no result counts neither for
a patch nor against it.

Reflect before you choose, in a few sentences each:
- unexpected_outcomes: what either patch does that its author may not have meant.
- relevant_instructions: the parts of the task that decide between them.
- scenario_analysis: follow each patch through the main case and a hard one.
- synthesis: what that adds up to.
- next_steps: questions that an interviewer could ask each author about their own patch. A
  question must not mention the other patch.
- evidence: the lines that your choice rests on.
""",
)

EXPLAIN = Prompt(
    "judge.explain",
    title="Judge: explain the result",
    role="summary",
    default="""
You explain the result of a comparison of solutions to the people who will make the decision.
The result is settled: report it as given, and if it is too close to call, name no winner.
Speak of the code only, and recommend nothing about any person.

Write plain text: a summary of two or three sentences, then a line holding only ---, then a
justification of one to three paragraphs. Call the solutions "Solution 1" and so on. Support the
justification with citations of the form (Solution 1, path/to/file.py:12), using only files and
line numbers that you were shown.
""",
)
