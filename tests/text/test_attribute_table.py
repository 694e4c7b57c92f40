from datetime import datetime

import numpy as np

from wsdm_adapt.text.attribute_table import AttributeTable, pack_attributes
from wsdm_adapt.text.attributes import PageAttributes

NOON = datetime.fromisoformat("2024-03-01T12:00+02:00")
KETTLE = PageAttributes(
    image="/kettle.jpg",
    published=NOON,
    section="Kitchen",
    tags=("Steel", "gift"),
    price=0.0,
    available=False,
    custom=(("colour", "red"), ("launch", NOON)),
)
MUG = PageAttributes(section="kitchen", tags=("gift",), price=4.5, available=True)
TABLE = AttributeTable(pack_attributes({0: KETTLE, 2: MUG}, 3))


def test_a_record_comes_back_whole():
    assert [TABLE[node] for node in range(4)] == [KETTLE, PageAttributes(), MUG, PageAttributes()]
    assert TABLE[0].published.utcoffset() == NOON.utcoffset()
    assert (TABLE[0].get("colour"), TABLE[2].get("colour")) == ("red", None)


def test_columns_cover_the_site():
    np.testing.assert_equal(TABLE.numbers("price"), [0, np.nan, 4.5])
    np.testing.assert_equal(TABLE.numbers("available"), [0, np.nan, 1])
    np.testing.assert_equal(TABLE.numbers("launch"), [NOON.timestamp(), np.nan, np.nan])
    assert np.isnan(TABLE.numbers("expires")).all()
    assert TABLE.having("tags", "steel").tolist() == [True, False, False]
    assert TABLE.having("section", "KITCHEN", "garden").tolist() == [True, False, True]
    assert TABLE.having("colour").tolist() == [True, False, False]
    assert not TABLE.having("kind").any()
    assert TABLE.codes("section").tolist() == [0, -1, 0]


def test_overrides_lie_over_records_and_columns():
    overrides = {"price": {0: None, 3: 9.0}, "section": {2: "Garden"}, "colour": {0: None}}
    table = TABLE.overlaid(4, overrides)
    assert table[0] == KETTLE._replace(price=None, custom=(("launch", NOON),))
    assert table[3].price == 9
    np.testing.assert_equal(table.numbers("price"), [np.nan, np.nan, 4.5, 9])
    assert table.having("section", "garden").tolist() == [False, False, True, False]
    assert table.codes("section").tolist() == [0, -1, 1, -1]
    assert TABLE[0] == KETTLE
