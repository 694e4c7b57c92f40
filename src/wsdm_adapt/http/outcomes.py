"""What became of a response for a listed page. Each outcome is counted for the owner."""

from enum import StrEnum


class Skip(StrEnum):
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
    PERSONAL = "personal"
    PREFETCH = "prefetch"
    NOTHING_TO_RECOMMEND = "nothing-to-recommend"
    # Why the block is the page-level one.
    FIRST_VIEW = "first-view"
    BOT = "bot"
    SHARED_CACHE = "shared-cache"
    CDN = "cdn"
    DECLINED = "declined"
    NO_SECRET = "no-secret"
