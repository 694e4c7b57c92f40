import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.apps import Answer, page
from tests.support.clients import BLOCK_START
from tests.support.documents import cut_up
from wsdm_adapt.http.responses import MAX_PAGE_BYTES

PAGE = page()
LEFT_ALONE = {
    "status": [Answer(status=status) for status in (204, 206, 301, 404, 500)],
    "not-html": [
        Answer(headers={"Content-Type": media})
        for media in (None, "image/png", "application/xhtml+xml", "text/event-stream")
    ],
    "sealed": [
        Answer(headers={"Cache-Control": "public, No-Transform"}),
        *(
            Answer(headers={name: "x"})
            for name in ("Content-Digest", "Repr-Digest", "Content-MD5", "Signature")
        ),
    ],
    "download": [Answer(headers={"Content-Disposition": 'attachment; filename="inline.html"'})],
    "sent-directly": [Answer(b"", {name: "/f"}) for name in ("X-Accel-Redirect", "X-Sendfile")],
    "charset": [
        Answer(headers={"Content-Type": f"text/html; charset={charset}"})
        for charset in ("UTF-16", '"utf-32le"', "ISO-2022-JP")
    ],
    "coding": [
        Answer(headers={"Content-Encoding": "gzip, br"}),
        Answer(headers={"Content-Encoding": "compress"}),
        *(Answer(headers={"Content-Encoding": name}) for name in ("gzip", "br", "zstd")),
        Answer(gzip.compress(PAGE)[:-4], {"Content-Encoding": "gzip"}),
        Answer(gzip.compress(PAGE) + b"rubbish", {"Content-Encoding": "gzip"}),
    ],
    "too-large": [
        Answer(headers={"Content-Length": str(MAX_PAGE_BYTES + 1)}),
        Answer(gzip.compress(PAGE + bytes(MAX_PAGE_BYTES), 1), {"Content-Encoding": "gzip"}),
    ],
    "wrong-length": [Answer(headers={"Content-Length": length}) for length in ("9", "9999", "x")],
    "not-a-document": [
        Answer(body) for body in (b"", b'{"a": "</body>"}', b"wOFF\0</body>", b"<li>part</li>")
    ],
    "amp-or-frameset": [Answer(b"<!doctype html><html amp><body></body></html>")],
    "no-place": [Answer(b"<!doctype html><script>cut short")],
    "opted-out": [Answer(headers={"WSDM-Adapt": "off"})],
}
SMALL_ANSWERS = [a for each in LEFT_ALONE.values() for a in each if len(a.body) < 1000]


def test_what_cannot_take_a_block_is_untouched_and_counted_with_its_reason(site):
    for answers in LEFT_ALONE.values():
        for site.answers["/a"] in answers:
            site.assert_untouched("/a")
    outcomes = site.outcomes()
    assert {reason: outcomes.get(reason) for reason in LEFT_ALONE} == {
        reason: 2 * len(answers) for reason, answers in LEFT_ALONE.items()
    }


_OTHER_HEADERS = st.lists(
    st.sampled_from(
        [
            *(("Cache-Control", "public, max-age=60"), ("Cache-Control", "private")),
            *(("Set-Cookie", "a=1"), ("set-cookie", "b=2"), ("ETag", '"a"'), ("Vary", "Origin")),
            *(("Accept-Ranges", "bytes"), ("Expires", "0")),
        ]
    ),
    max_size=4,
)


@settings(max_examples=40)
@given(st.sampled_from(SMALL_ANSWERS), _OTHER_HEADERS, st.data())
def test_a_skipped_response_is_identical_whatever_its_headers_and_chunks(
    site, answer, others, data
):
    headers = [("Content-Type", None), *answer.header_list, *others]
    site.answers["/a"] = Answer(data.draw(cut_up(answer.body)), headers, answer.status)
    site.assert_untouched("/a")


def test_the_owner_is_told_when_no_request_matches_the_sitemap(open_site, caplog):
    matching, mismatched = open_site(), open_site(urls=["/docs/a"])
    matching.browser("/a", *["/logo.png"] * 100)
    assert not caplog.records
    mismatched.browser(*["/a"] * 101)
    (message,) = caplog.messages
    assert "example.com/a" in message and "https://example.com/docs/a" in message


def test_unlisted_urls_and_other_methods_are_untouched(used_site):
    used_site.assert_untouched("/unlisted")
    used_site.assert_untouched("/%ff%00")
    used_site.assert_untouched("/_adapt/unknown")
    used_site.assert_untouched("/a", method="POST")


@pytest.mark.parametrize(
    "headers",
    [
        {"HX-Request": "true"},
        {"Turbo-Frame": "list"},
        {"X-Requested-With": "XMLHttpRequest"},
        {"Sec-Fetch-Dest": "iframe", "Sec-Fetch-Mode": "navigate"},
    ],
    ids=str,
)
def test_fragments_and_frames_get_no_block_and_are_no_view(used_site, headers):
    browser = used_site.browser("/b")
    whole = browser.get("/a", headers)
    assert whole.body == page("Title of /a")
    assert whole.header("cache-control") == "private, no-cache, no-store"
    used_site.answers["/a"] = Answer(b"<li>A part</li>", {"ETag": '"a"'})
    used_site.assert_untouched("/a", headers)
    assert "/a" in browser.get("/c").links


@pytest.mark.parametrize(
    "headers",
    [
        {"HX-Request": "true", "HX-Boosted": "true", "Sec-Fetch-Dest": "empty", "Accept": "*/*"},
        {"HX-Request": "true", "HX-History-Restore-Request": "true"},
        {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "cors", "X-Turbo-Request-Id": "1"},
        {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "navigate", "Accept": "*/*"},
        {"X-Requested-With": "com.example.app"},
        {"Accept": None},
    ],
    ids=str,
)
def test_whole_pages_count_however_they_are_fetched(used_site, headers):
    assert used_site.browser("/b").get("/a", headers).links == ["/", "/c", "/d"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Disposition": "inline; filename=attachment.html"},
        {"Content-Type": "TEXT/HTML"},
        *({"Content-Encoding": name} for name in ("identity", "none", "")),
    ],
    ids=str,
)
def test_headers_that_only_resemble_a_reason_to_skip(used_site, headers):
    used_site.answers["/a"] = Answer(headers=headers)
    assert used_site.browser().get("/a").links


def test_with_a_marker_only_marked_pages_change_but_all_are_views(open_site):
    site = open_site('[block]\nplace = "<!-- wsdm-adapt -->"')
    site.answers["/b"] = site.answers["/c"] = Answer(page(content="<!-- wsdm-adapt -->rest"))
    site.assert_untouched("/a")
    assert b"<!-- wsdm-adapt -->" + BLOCK_START in site.browser().browse("/b", "/a", "/c").body
    assert site.trails() == [["/b", "/a", "/c"]]
    assert site.offered() == {} and site.app.engine.snapshot.model.titles[1] == "Title of /a"


def test_with_nothing_to_recommend_the_session_is_still_followed(open_site):
    site = open_site(policy="when load do x := 1")
    reply = site.browser().browse("/a", "/b")
    assert reply.body == page("Title of /b")
    assert reply.header("content-length") == str(len(reply.body))
    assert site.trails() == [["/a", "/b"]]
    assert site.browser().get("/a", {"DNT": "1"}).body == page("Title of /a")


@pytest.mark.parametrize(
    "part",
    [
        "wsdm_adapt.middleware.adaptation.Adaptation.match",
        "wsdm_adapt.http.responses.ResponseHead.refusal",
        "wsdm_adapt.http.cookies.CookieSigner.write",
        "wsdm_adapt.http.splicing.Splitter.feed",
        "wsdm_adapt.engine.block.maker.BlockMaker.block",
        "wsdm_adapt.http.responses.ResponseHead.with_block",
    ],
)
def test_a_failure_of_ours_sends_the_hosts_response_and_is_logged_once(
    site, part, monkeypatch, caplog
):
    def fail(*arguments, **named):
        raise RuntimeError("broken")

    monkeypatch.setattr(part, fail)
    site.assert_untouched("/a")
    assert [seen.path for seen in site.host.seen] == ["/a", "/d", "/a", "/a"]
    assert caplog.text.count("adapting it failed: broken") == 1


def test_a_failure_of_ours_in_mid_stream_loses_no_byte(used_site, monkeypatch):
    def chunks():
        yield b"<html><body><p>one</p"
        monkeypatch.setattr("wsdm_adapt.http.splicing.scan", None)
        yield from (b"><p>two", b"</body>")

    used_site.answers["/a"] = Answer(chunks())
    assert used_site.browser().get("/a").body == b"<html><body><p>one</p><p>two</body>"


def test_the_hosts_exception_goes_on_to_the_server(used_site):
    used_site.answers["/a"] = lambda seen: 1 / 0
    with pytest.raises(ZeroDivisionError):
        used_site.browser().get("/a")
