"""A page's form, filled in and sent as a browser without scripts would."""

from html.parser import HTMLParser
from urllib.parse import urljoin


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.textarea, self.select = [], None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "form":
            self.forms.append((given, {}))
        elif tag == "select":
            self.select = name
        elif tag == "option" and "selected" in given:
            self.add(self.select, given["value"])
        elif tag == "textarea":
            self.textarea = name
            self.add(name, "")
        elif tag == "input" and kind in ("checkbox", "radio"):
            if "checked" in given:
                self.add(name, given.get("value", "on"))
        elif tag == "input" and kind not in ("file", "submit"):
            self.add(name, given.get("value") or "")

    def handle_data(self, data):
        if self.textarea:
            self.forms[-1][1][self.textarea][-1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.textarea = None

    def add(self, name, value):
        if name and self.forms:
            self.forms[-1][1].setdefault(name, []).append(value)


class Form:
    """The last form of the page that has `having` in its id, its action or a field's name."""

    def __init__(self, page, having=""):
        parser = _Forms()
        parser.feed(page.text)
        attributes, self.fields = [
            (attributes, fields)
            for attributes, fields in parser.forms
            if having in (attributes.get("id"), "", *fields)
            or having in attributes.get("action", "")
        ][-1]
        self.client = page.client
        self.action = urljoin(page.wsgi_request.get_full_path(), attributes.get("action", ""))

    def send(self, **filled):
        """None unticks a box. Follows redirects."""
        given = {name: value for name, value in (self.fields | filled).items() if value is not None}
        headers = {"Origin": "http://testserver"}
        return self.client.post(self.action, given, follow=True, headers=headers)
