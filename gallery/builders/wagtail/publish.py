"""Publishes a post, as an editor would. Nothing here knows of the product."""

from django.core.files.images import ImageFile
from home.models import IndexPage, PostPage
from pictures import landscape
from wagtail.images.models import Image

TITLE = "Siting a station on a roof"
TEXT = (
    "A roof gives the wind sensors open air, but its tiles warm the thermometer. Keep the mast "
    "well above the ridge, and leave the rain gauge in the garden, away from walls and trees."
)

picture = landscape((1280, 720), "#b56576", 20, "PNG")
image = Image.objects.create(title=TITLE, file=ImageFile(picture, "roof.png"))
body = [("html", f'<p>{TEXT} See <a href="/guide/siting/">choosing a site</a>.</p>')]
post = PostPage(title=TITLE, slug="up-high", body=body, summary=TEXT, image=image)
IndexPage.objects.get(slug="guide").add_child(instance=post)
post.save_revision().publish()
