"""The URLs that `wagtail start` writes, and Wagtail's sitemap."""

from django.urls import include, path
from wagtail.contrib.sitemaps.views import sitemap

urlpatterns = [path("sitemap.xml", sitemap), path("", include("mysite.urls"))]
