"""What a site's store knows of its pages."""

from wsdm_adapt.archive.content import build_corpus
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store


def stored_corpus(config_path):
    config = load_config(config_path)
    with open_store(config, create=False) as db:
        return build_corpus(db, load_model(config))
