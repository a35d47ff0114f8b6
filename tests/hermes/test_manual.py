import ast
import io
import re
from pathlib import Path

import pytest
from django.core.management import call_command
from markdown_it import MarkdownIt

from hermes.settings import catalogue

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
MAX_WORDS = 17_700


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them from headings."""
    found = tokens(page)
    headings = [found[n + 1].content for n, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.is_file() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {PROJECT / link.partition("#")[0] for link in links(readme)}


def test_pages_that_the_code_names_exist():
    patterns = ["hermes/**/*.py", "assessments/**/*.py", "proxy/**/*.py", "templates/**/*.*"]
    files = [path for pattern in [*patterns, "deploy/**/*.*"] for path in PROJECT.glob(pattern)]
    text = "\n".join(path.read_text() for path in files)
    named = set(re.findall(r"(?<![\w/])docs/[\w-]+\.md(?:#[\w-]+)?", text))
    assert named
    assert [link for link in named if not resolves(link, PAGES[0])] == []


def test_the_manual_does_not_grow_with_the_product():
    assert sum(len(page.read_text().split()) for page in PAGES) <= MAX_WORDS


def test_the_reference_is_current():
    call_command("reference", stdout=(printed := io.StringIO()))
    kept = (PROJECT / "docs/reference.md").read_text()
    assert printed.getvalue() == kept, "Run: hermes reference > docs/reference.md"


def test_the_catalogue_holds_the_variables_that_the_settings_read():
    modules = set(PROJECT.glob("hermes/settings/*.py")) - {Path(catalogue.__file__)}
    nodes = (node for path in modules for node in ast.walk(ast.parse(path.read_text())))
    calls = (ast.unparse(node) for node in nodes if isinstance(node, ast.Call))
    reader = re.compile(r"(?:values\.\w+|_secret|os\.[\w.]+)\('([A-Z_]+)'")
    read = {match[1] for call in calls if (match := reader.match(call))}
    assert read == {variable.name for variable in catalogue.SETTINGS}
