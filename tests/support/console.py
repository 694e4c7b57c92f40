"""An owner at the console, who sends its forms as a browser does."""

import re

import lxml.html

from tests.support.clients import Browser
from tests.support.sites import run

CONSOLE = "/_adapt/console"
SCREENS = ["", "/map", "/pages?page=/", "/policy", "/why?trail=/", "/advice", "/experiments"]
PASSWORD = "correct horse ünïcode"


def set_password(config, password=PASSWORD):
    run("password", "-c", config, input=password + "\n")


class Owner:
    def __init__(self, app, **connection):
        self.browser = Browser(app, **connection)

    def open(self, path=""):
        return self._show(self.browser.get(CONSOLE + path))

    def sign_in(self, password=PASSWORD, path=""):
        self.open(path)
        return self.press("Sign in", password=password)

    def press(self, label, headers=None, **typed):
        """The first button with this label, after typing into its form. Follows a redirect."""
        button = self.page.xpath("//button[normalize-space() = $label]", label=label)[0]
        form = next(button.iterancestors("form"))
        fields = {}
        for field in form.xpath(".//input[@name] | .//textarea"):
            value = field.text[1:] if field.tag == "textarea" else field.get("value", "")
            fields.setdefault(field.name, []).append(re.sub("\r?\n", "\r\n", value))
        if button.get("name"):
            fields[button.get("name")] = button.get("value")
        address = button.get("formaction", form.action).partition("#")[0]
        self._sent = address, fields | typed, headers
        return self.reload()

    def reload(self):
        """Send the last form again, as a reload or a second click does."""
        return self._show(self.browser.post(*self._sent))

    def texts(self, selector):
        return [" ".join(each.text_content().split()) for each in self.page.cssselect(selector)]

    def rows(self, selector):
        """The cells of a table's body."""
        rows = self.page.cssselect(f"{selector} tbody tr")
        return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]

    @property
    def text(self):
        return self.texts("body")[0]

    def _show(self, reply):
        if reply.status == 303:
            reply = self.browser.get(reply.header("location").partition("#")[0])
        self.page = lxml.html.document_fromstring(reply.text)
        return reply
