from tests.support.sitemaps import load
from tests.support.sites import make_site, run
from wsdm_adapt.model import SiteView

POLICY = """when initialization do begin
  addNode("Picks") as picks; addPage("picks") as p; addNodeToPage(picks, p);
  addLink(navigationAid, node("/"), picks);
  deleteNode(node("/old"))
end"""


def test_the_export_holds_what_the_policy_changed_and_is_a_sitemap(tmp_path):
    config = make_site(tmp_path / "site", ["/", "/café", "/old"], policy=POLICY)
    before = (config.parent / "sitemap.xml").read_bytes()
    site = SiteView(load(tmp_path, run("export", "graph", "-c", config).stdout_bytes))
    assert [(link.type, link.url, link.text) for link in site.root.links] == [
        ("structural", "/café", "Café"),
        ("navigationAid", "/_adapt/pages/picks", "Picks"),
    ]
    assert (config.parent / "sitemap.xml").read_bytes() == before
