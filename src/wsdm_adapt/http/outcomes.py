"""What became of a response for a listed page. Each outcome is counted for the owner."""

from enum import StrEnum


class Skip(StrEnum):
    """Why a response was sent unchanged."""

    SWITCHED_OFF = "switched-off"
    METHOD = "method"
    FRAGMENT = "fragment"
    STATUS = "status"
    NOT_HTML = "not-html"
    OPTED_OUT = "opted-out"
    DOWNLOAD = "download"
    SEALED = "sealed"
    CHARSET = "charset"
    CODING = "coding"
    TOO_LARGE = "too-large"
    WRONG_LENGTH = "wrong-length"
    SENT_DIRECTLY = "sent-directly"
    NOT_A_DOCUMENT = "not-a-document"
    AMP_OR_FRAMESET = "amp-or-frameset"
    NO_PLACE = "no-place"
    OTHER_LANGUAGE = "other-language"
    FAILURE = "failure"


class Served(StrEnum):
    """Which block a response got, or why it got none that is personal."""

    PERSONAL = "personal"
    PREFETCH = "prefetch"
    NOTHING_TO_RECOMMEND = "nothing-to-recommend"
    WITHHELD = "withheld"
    DEFERRED = "deferred"
    NOT_FOUND = "not-found"
    # Why the block is the page-level one.
    FIRST_VIEW = "first-view"
    BOT = "bot"
    MASKED_AGENT = "masked-agent"
    SHARED_CACHE = "shared-cache"
    CDN = "cdn"
    DECLINED = "declined"
    NO_SECRET = "no-secret"


# In the owner's words: why a response had a block, and why it had none.
SERVED: dict[str, str] = {
    Served.PERSONAL: "The visitor's own block",
    Served.PREFETCH: "On a page fetched ahead of a click, or by a script",
    Served.FIRST_VIEW: "The page's block, on a first view",
    Served.BOT: "The page's block, for a crawler",
    Served.MASKED_AGENT: "The page's block, as a CDN hides the visitor's request headers",
    Served.SHARED_CACHE: "The page's block, as a cache may share it",
    Served.CDN: "The page's block, through a CDN",
    Served.DECLINED: "The page's block, as the visitor is not followed",
    Served.NO_SECRET: "The page's block, while the store was away",
    Served.NOT_FOUND: "On the 404 page, the pages that fit its URL",
}

# A prefetched page may never be looked at. If it is, our script's request may be counted instead.
SHOWN_TO_PEOPLE = SERVED.keys() - {Served.BOT, Served.PREFETCH, Served.NOT_FOUND}

SKIPPED: dict[str, str] = {
    Served.NOTHING_TO_RECOMMEND: "The policy offered no link",
    Served.WITHHELD: "Shadow mode, or an experiment's group with no block",
    Served.DEFERRED: "Left to the page's script, whose request is counted too",
    Skip.SWITCHED_OFF: "The off switch",
    Skip.METHOD: "Not a GET request",
    Skip.FRAGMENT: "A frame, or a part that a script fetched",
    Skip.STATUS: "Not a 200: a redirect or an error",
    Skip.NOT_HTML: "Not HTML",
    Skip.OPTED_OUT: "Your site opted out, or called it private",
    Skip.DOWNLOAD: "A download",
    Skip.SEALED: "Signed, or marked no-transform",
    Skip.CHARSET: "In a charset that cannot take the block",
    Skip.CODING: "Compressed in a way that we cannot read",
    Skip.TOO_LARGE: "Too large",
    Skip.WRONG_LENGTH: "Not as long as its header said",
    Skip.SENT_DIRECTLY: "Sent by the server, past the middleware",
    Skip.NOT_A_DOCUMENT: "Not a whole HTML document",
    Skip.AMP_OR_FRAMESET: "AMP, or a frameset",
    Skip.NO_PLACE: "The page lacks the place that [block] names",
    Skip.OTHER_LANGUAGE: "Not in the language of the titles that we know",
    Skip.FAILURE: "We failed, and sent your page as it was: see the log",
}
