"""Makes the Wagtail site's pages from sample.json."""

import json
from pathlib import Path

from django.core.files.images import ImageFile
from home.models import HomePage, IndexPage, PlainPage, PostPage
from pictures import landscape
from wagtail.images.models import Image

sample = json.loads(Path("sample.json").read_text())

home = HomePage.objects.get()
home.lead, home.welcome = sample["tagline"], sample["welcome"]
home.save()
indexes = {
    slug: home.add_child(instance=IndexPage(title=title, slug=slug, show_in_menus=True))
    for slug, title in sample["sections"].items()
}
for number, article in enumerate(sample["articles"]):
    slug, title = article["slug"], article["title"]
    body = [("html", part) for part in article["html"].replace("<h2", "\0<h2").split("\0")]
    if not article["section"]:
        home.add_child(instance=PlainPage(title=title, slug=slug, body=body))
        continue
    picture = landscape((1280, 720), sample["colours"][number], number, "PNG")
    image = Image.objects.create(title=title, file=ImageFile(picture, f"{slug}.png"))
    post = PostPage(title=title, slug=slug, body=body, summary=article["summary"], image=image)
    indexes[article["section"]].add_child(instance=post)
