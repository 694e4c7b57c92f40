"""The Wagtail site's page types."""

from django.db import models
from wagtail import blocks
from wagtail.fields import StreamField
from wagtail.models import Page


class HomePage(Page):
    lead = models.TextField(blank=True)
    welcome = models.TextField(blank=True)

    def featured(self):
        return PostPage.objects.live().order_by("-path")[:3]


class IndexPage(Page):
    def posts(self):
        return PostPage.objects.live().child_of(self)


class PostPage(Page):
    summary = models.TextField()
    image = models.ForeignKey("wagtailimages.Image", models.PROTECT, related_name="+")
    body = StreamField([("html", blocks.RawHTMLBlock())])


class PlainPage(Page):
    body = StreamField([("html", blocks.RawHTMLBlock())])
