"""Following links as a curious person would, and checking each page on the way."""

import os
import re
from collections import Counter, deque
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.browser import assert_accessible, finish_transitions
from tests.support.routes import route_of

WIDE, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 800}


class Tour:
    """Set HERMES_TEST_SCREENSHOTS to a folder to keep a picture of every page."""

    def __init__(self, install):
        self.install = install
        self.routes = set()
        self.faults = []

    def check(self, page, name):
        """The open page: light on a wide screen, then dark on a phone."""
        for screen, scheme in ((WIDE, "light"), (PHONE, "dark")):
            page.set_viewport_size(screen)
            page.emulate_media(color_scheme=scheme)
            finish_transitions(page)
            if folder := os.getenv("HERMES_TEST_SCREENSHOTS"):
                file_name = re.sub(r"\W+", "-", f"{scheme} {name}").strip("-")
                page.screenshot(path=Path(folder, f"{file_name}.png"), full_page=True)
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                self.faults.append(f"{name} scrolls sideways at {screen['width']} pixels")
            self._check_content(page, f"{name} ({scheme})")
        page.set_viewport_size(WIDE)
        page.emulate_media(color_scheme="light")

    def _check_content(self, page, name):
        if not (page.locator("header.top .brand").count() and page.locator("h1").count()):
            self.faults.append(f"{name} lacks the top bar or a heading")
        try:
            assert_accessible(page)
        except AssertionError as fault:
            self.faults.append(f"{name}: " + str(fault).partition("\n")[0])

    def follow_links(self, page, who, *starts, within="/"):
        """Checks one page of each route that can be reached from `starts`."""
        waiting, opened, checked = deque(starts), set(), set()
        tried = Counter()
        while waiting:
            url = waiting.popleft()
            route = route_of(urlsplit(url).path)
            # Candidates in different states link to different pages.
            if url in opened or tried[route] == 4:
                continue
            opened.add(url)
            tried[route] += 1
            # A browser cannot go to a download, so a new route is first only fetched.
            reply = page.goto(url) if route in checked else page.request.get(url)
            if not reply.ok:
                self.faults.append(f"A link leads {who} to a {reply.status} at {url}")
            elif "text/html" in reply.headers["content-type"]:
                if route not in checked:
                    page.goto(url)
                    checked.add(route)
                    self.check(page, who + " " + re.sub(r"<\w+:(\w+)>", r"\1", route))
                links = page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")
                own = (link for link in links if str(link).startswith(self.install.url + within))
                waiting.extend(link.partition("#")[0] for link in own)
        self.routes |= checked
