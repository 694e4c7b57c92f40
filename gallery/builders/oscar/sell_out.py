"""Sells the last cup anemometer, and makes the call that a shop's signal would."""

from oscar.apps.catalogue.models import Product

from wsdm_adapt import set_attributes

product = Product.objects.get(title="Cup anemometer")
product.stockrecords.update(num_in_stock=0)
set_attributes("adapt.toml", product.get_absolute_url(), available=False)
