"""Sitemaps as text, and the models that they give."""

from wsdm_adapt.config import load_config
from wsdm_adapt.ingest.sitemap import read_sitemap

NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def urlset(*locs):
    entries = "".join(f"<url><loc>{loc}</loc></url>\n" for loc in locs)
    return f"{DECLARATION}<urlset {NAMESPACE}>\n{entries}</urlset>\n"


def index(*locs):
    entries = "".join(f"<sitemap><loc>{loc}</loc></sitemap>\n" for loc in locs)
    return f"{DECLARATION}<sitemapindex {NAMESPACE}>\n{entries}</sitemapindex>\n"


def configure(folder, sitemap="sitemap.xml", toml=""):
    (folder / "adapt.toml").write_text(f'[site]\nsitemap = "{sitemap}"\n{toml}', encoding="utf-8")
    return load_config(folder / "adapt.toml")


def load(folder, document, toml=""):
    body = document.encode() if isinstance(document, str) else document
    (folder / "sitemap.xml").write_bytes(body)
    return read_sitemap(configure(folder, toml=toml))


def describe(model):
    """All that a model says, by ids, so that models with different indexes compare."""
    ids = model.node_ids
    return {
        "nodes": [
            (
                ids[node],
                model.titles[node],
                model.languages[node],
                model.audience_of(node).id,
                [(k.type, ids[k.target], model.link_text(k)) for k in model.links_from(node)],
                [model.chunks[chunk] for chunk in model.chunks_of(node)],
            )
            for node in range(model.size)
            if model.alive[node]
        ],
        "pages": {p.id: (p.url, [ids[node] for node in model.nodes_on(p)]) for p in model.pages},
        "audiences": [(each.id, ids[each.root], each.parent) for each in model.audiences],
        "chunks": set(model.chunks),
    }
