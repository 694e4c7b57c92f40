"""Oscar's URLs, the pictures and a sitemap."""

from django.apps import apps
from django.conf import settings
from django.conf.urls.static import static
from django.contrib.flatpages.models import FlatPage
from django.contrib.sitemaps import Sitemap
from django.contrib.sitemaps.views import sitemap
from django.urls import include, path
from oscar.apps.catalogue.models import Category, Product


class ShopSitemap(Sitemap):
    def items(self):
        things = [*Category.objects.all(), *Product.objects.all(), *FlatPage.objects.all()]
        return ["/catalogue/", *(thing.get_absolute_url() for thing in things)]

    def location(self, item):
        return item


urlpatterns = [
    path("sitemap.xml", sitemap, {"sitemaps": {"shop": ShopSitemap}}),
    path("i18n/", include("django.conf.urls.i18n")),
    path("", include(apps.get_app_config("oscar").urls[0])),
    *static(settings.MEDIA_URL, document_root=settings.MEDIA_ROOT),
]
