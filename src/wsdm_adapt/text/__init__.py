"""Page text. `markup` reads HTML and `builder` makes a corpus; both load heavy libraries."""

from wsdm_adapt.text.corpus import Corpus
from wsdm_adapt.text.page import PageLink, PageText, Passage

__all__ = ["Corpus", "PageLink", "PageText", "Passage"]
