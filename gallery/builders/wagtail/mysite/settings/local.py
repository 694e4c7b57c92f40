"""What the Wagtail site adds to the settings that `wagtail start` writes."""

from .base import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "django.contrib.sitemaps"]
ROOT_URLCONF = "mysite.urls_with_sitemap"
