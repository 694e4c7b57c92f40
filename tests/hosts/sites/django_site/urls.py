import itertools

from content import TOPICS, page
from django.conf.urls.i18n import i18n_patterns
from django.contrib import admin
from django.contrib.sitemaps import Sitemap, views
from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.urls import path, reverse
from django.views.decorators.cache import cache_page
from django.views.decorators.vary import vary_on_cookie

renderings = itertools.count(1)


def fruit(request, topic):
    greeting = f"Hello {request.user}! " if request.user.is_authenticated else ""
    return HttpResponse(page(topic, greeting))


@cache_page(600)
@vary_on_cookie
def prices(request):
    return HttpResponse(page("prices"), headers={"Rendering": next(renderings)})


def contact(request):
    if request.method == "POST":
        return HttpResponse(page(request.POST["message"]))
    return HttpResponse(page("us"), headers={"Token": get_token(request)})


class Pages(Sitemap):
    i18n = True

    def items(self):
        return [("prices",), ("contact",), *(("fruit", topic) for topic in TOPICS)]

    def location(self, item):
        return reverse(item[0], args=item[1:])


SITEMAPS = {"sitemaps": {"pages": Pages}}

urlpatterns = [
    path("admin/", admin.site.urls),
    path("sitemap.xml", views.index, SITEMAPS | {"sitemap_url_name": "section"}),
    path("sitemap-<section>.xml", views.sitemap, SITEMAPS, name="section"),
    *i18n_patterns(
        path("fruit/<topic>", fruit, name="fruit"),
        path("prices", prices, name="prices"),
        path("contact", contact, name="contact"),
    ),
]
