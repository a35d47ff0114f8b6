"""How to make a submission's diff with git alone. The same words work in sh and PowerShell."""

from typing import NamedTuple

from assessments.models.enrollment import Enrollment
from assessments.submission.starter import starter_for

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
FIRST_COMMIT = "$(git rev-list --max-parents=0 --first-parent HEAD)"
# The script's mark if it fetched the starter, and otherwise the branch that was cloned.
CLONED_COMMIT = (
    "$(git for-each-ref --count=1 --format='%(objectname)' refs/hermes/starter refs/remotes/origin)"
)


class Recipe(NamedTuple):
    commands: str
    condition: str


def recipe_for(enrollment: Enrollment) -> Recipe:
    starter = starter_for(enrollment)
    if not starter:
        base, condition = EMPTY_TREE, "There is no starter, so every file counts as your work."
    elif starter["archive"] and not starter["archive"].lower().endswith(".bundle"):
        base = FIRST_COMMIT
        condition = "Your first commit must be the untouched starter, as the script leaves it."
    else:
        base = str(starter.get("commit") or CLONED_COMMIT)
        condition = "This compares your work with the commit that you were given."
    # Unlike `git diff`, this is not changed by anyone's colours, prefixes or diff programs.
    diff = f"git diff-index --cached --patch --binary -M --output ../solution.diff {base}"
    return Recipe(f"git add --all\n{diff}", condition)
