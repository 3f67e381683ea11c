"""Just enough of a browser to get through a provider's login pages."""

import urllib.request
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin

from harness.system import DEADLINE


@dataclass
class Form:
    action: str
    fields: dict[str, str] = field(default_factory=dict)


class Page(HTMLParser):
    def __init__(self, url: str, html: str) -> None:
        super().__init__()
        self.url, self.html = url, html
        self.forms: list[Form] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.forms.append(Form(urljoin(self.url, attributes.get("action", ""))))
        elif tag == "input" and self.forms and "name" in attributes:
            self.forms[-1].fields[attributes["name"]] = attributes.get("value", "")


class Browser:
    def __init__(self) -> None:
        self._opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())

    def open(self, url: str, post: dict[str, str] | None = None) -> Page:
        body = None if post is None else urlencode(post).encode()
        with self._opener.open(url, body, DEADLINE) as response:
            return Page(response.url, response.read().decode())

    def submit(self, page: Page, **typed: str) -> Page:
        """Posts the page's first form, with `typed` in those of its fields that are empty."""
        form = page.forms[0]
        return self.open(form.action, {name: value or typed.get(name, "") for name, value in form.fields.items()})
