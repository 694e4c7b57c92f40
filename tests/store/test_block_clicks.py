from itertools import permutations

from tests.support.sites import make_site
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.store import block_clicks, open_store, settings, views
from wsdm_adapt.store.views import LiveView


def test_a_click_counts_once_in_whatever_order_workers_store_its_views(either_store, tmp_path):
    config = load_config(make_site(tmp_path, ["/", "/a"]))
    model = load_model(config)
    home, target = model.pages
    visit = [(1, home, None, [target]), (2, home, None, [target])]
    visit += [(3, target, home, []), (4, target, home, [])]
    with open_store(config) as db, db.transaction():
        for session, order in enumerate(permutations(visit), 1):
            clicks = []
            for view in order:
                before = settings.revision(db, views.VIEWS)
                views.add_live_views(db, [LiveView(model, session, *view, 1)])
                clicks += block_clicks.completed_after(db, before)
            assert [click.session for click in clicks] == [session], order
