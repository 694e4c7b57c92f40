"""Makes the Oscar shop's catalogue and flat pages from sample.json."""

import json
from pathlib import Path

from django.contrib.flatpages.models import FlatPage
from django.contrib.sites.models import Site
from django.core.files.images import ImageFile
from django.core.management import call_command
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.partner.models import Partner
from pictures import landscape

sample = json.loads(Path("sample.json").read_text())

Site.objects.update(domain="localhost:8000")
instruments = ProductClass.objects.create(name="Instrument")
workshop = Partner.objects.create(name="Workshop")
for number, item in enumerate(sample["products"]):
    product = Product.objects.create(
        product_class=instruments,
        upc=f"FW{number:04}",
        title=item["title"],
        description=f"<p>{item['description']}</p>",
    )
    product.categories.add(create_from_breadcrumbs(item["category"]))
    product.stockrecords.create(
        partner=workshop, partner_sku=product.upc, price=item["price"], num_in_stock=12
    )
    picture = landscape((600, 600), sample["colours"][number], number, "JPEG")
    product.images.create(original=ImageFile(picture, f"{product.slug}.jpg"))
for article in sample["articles"]:
    if article["section"] in ("guide", ""):
        url = f"/{article['section']}/{article['slug']}/".replace("//", "/")
        FlatPage.objects.create(url=url, title=article["title"], content=article["html"]).sites.add(
            1
        )
call_command("rebuild_index", interactive=False)
