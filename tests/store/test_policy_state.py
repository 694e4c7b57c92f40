from tests.support.sites import make_site
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store, policy_state


def test_erasing_facts_leaves_no_row_of_earlier_removals(tmp_path, either_store):
    with open_store(load_config(make_site(tmp_path, ["/"]))) as db:
        with db.transaction():
            policy_state.save_facts(db, {"kept": "1", "erased": "2", "removed": "null"})
            policy_state.erase_facts(db, ["erased"])
        assert [list(row) for row in policy_state.facts_since(db, 0)] == [["kept", "1"]]
