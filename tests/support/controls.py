"""A small site with real words, and visitors who fill in its forms."""

import lxml.html

from tests.support.apps import Answer, WrappedSite, page
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.store import open_store
from wsdm_adapt.store.pages import PageRecord, save
from wsdm_adapt.text.markup import read_html

ALL_CONTROLS = '[controls]\nshow = ["suggest", "needed", "rate", "compare", "words"]\n'
PAGES = {
    "/": ("Nature", "Animals, mountains and gardens."),
    "/whales": ("Whales", "Whales eat krill in the ocean. Whales sing, and whales dive."),
    "/krill": ("Krill", "Krill swarm in the ocean, where whales hunt krill."),
    "/reefs": ("Reefs", "Coral reefs shelter animals in the warm ocean."),
    "/volcanoes": ("Volcanoes", "Volcanoes are mountains that pour lava and ash."),
    "/lava": ("Lava", "Lava flows from volcanoes and cools to basalt under ash."),
    "/roses": ("Roses", "Roses flower in gardens, and need pruning."),
    "/tulips": ("Tulips", "Tulips flower from bulbs in spring gardens."),
}


def nature_site(folder, protocol, toml=ALL_CONTROLS, *, pages=PAGES, **options):
    site = WrappedSite(folder, protocol, toml, urls=list(pages), **options)
    records = []
    for url, (title, text) in pages.items():
        site.answers[url] = Answer(page(title, f"<p>{text}</p>"))
        records.append(PageRecord.of(url, read_html(site.answers[url].body, "utf-8", url)))
    with open_store(site.app.engine.config) as db:
        save(db, records)
    site.sync()
    return site


def document(reply):
    return lxml.html.fromstring(reply.text)


def buttons(reply):
    return [button.text_content() for button in document(reply).iter("button")]


def offers(reply):
    """The links that Suggest found."""
    return [str(url) for url in document(reply).xpath("//ol/li/a/@href")]


def press(browser, reply, label, headers=None, *, nth=0, **fields):
    """Sends the form of that button as a browser would, and follows the redirect."""
    button = [each for each in document(reply).iter("button") if each.text == label][nth]
    form = next(button.iterancestors("form"))
    own = {button.get("name"): button.get("value")} if button.get("name") else {}
    sent = browser.post(form.action, dict(form.form_values()) | own | fields, headers)
    return browser.get(sent.header("location").partition("#")[0]) if sent.status == 303 else sent


def feedback_items(site):
    """All that is stored, oldest first within each session."""
    site.sync()
    engine = site.app.engine
    with open_store(engine.config) as db:
        sessions = feedback.read(db, engine.snapshot.model)
    return [event.item for events in sessions.values() for event in events]


def node(site, url):
    return site.app.engine.snapshot.model.match_url(url).node
