import gzip
import re
import sys
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.apps import Answer, page
from tests.support.clients import BLOCK_START, Browser
from tests.support.documents import assert_block_ends_the_expected_element, cut_up, documents
from wsdm_adapt.http.codings import CorruptBodyError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODINGS = {
    "identity": (bytes, bytes),
    "gzip": (gzip.compress, gzip.decompress),
    "deflate": (zlib.compress, zlib.decompress),
    "br": (lambda data: brotli.compress(data, quality=1), brotli.decompress),
    "zstd": (zstd.compress, zstd.decompress),
}


def without_block(html):
    stripped, count = re.subn(BLOCK_START + rb".*?</nav>", b"", html, flags=re.DOTALL)
    assert count == 1
    return stripped


@settings(max_examples=80)
@given(documents(), st.sampled_from(list(CODINGS)), st.booleans(), st.data())
def test_taking_the_block_out_gives_the_original(used_site, html, coding, has_length, data):
    encode, decode = CODINGS[coding]
    body = encode(html)
    headers = {"Content-Encoding": coding, "Content-Length": str(len(body)) if has_length else None}
    used_site.answers["/a"] = Answer(data.draw(cut_up(body)), headers)
    reply = used_site.browser().get("/a")
    assert without_block(decode(reply.body)) == html
    assert_block_ends_the_expected_element(decode(reply.body))
    assert reply.header("content-encoding") == coding
    assert reply.all("content-length") == [str(len(reply.body))] * has_length


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("is_stream", [False, True])
def test_a_large_page_in_pieces_of_64_kib(used_site, coding, is_stream):
    encode, decode = CODINGS[coding]
    html = page(content="".join(f"<p>Paragraph {n}, café.</p>" for n in range(30_000)))
    body = encode(html)
    chunks = [body[start : start + 65_536] for start in range(0, len(body), 65_536)]
    used_site.answers["/a"] = Answer(chunks if is_stream else body, {"Content-Encoding": coding})
    assert without_block(decode(used_site.browser().get("/a?large").body)) == html


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_a_body_of_several_compressed_members(used_site, coding):
    encode, decode = CODINGS[coding]
    body = encode(page()[:40]) + encode(page()[40:])
    used_site.answers["/a"] = Answer(body, {"Content-Encoding": coding})
    assert without_block(decode(used_site.browser().get("/a").body)) == page()


def test_djangos_padding_against_breach_is_kept(used_site):
    from django.utils.text import compress_string

    body = compress_string(page(), max_random_bytes=100)
    used_site.answers["/a"] = Answer(body, {"Content-Encoding": "gzip"})
    reply = used_site.browser().get("/a")
    assert reply.body.startswith(body[: body.index(b"\0", 10) + 1])
    assert without_block(gzip.decompress(reply.body)) == page()


def test_a_missing_codec_leaves_the_page_alone(used_site, monkeypatch, request):
    from wsdm_adapt.http import codings

    monkeypatch.setitem(sys.modules, "brotli", None)
    request.addfinalizer(codings.load_coding.cache_clear)
    codings.load_coding.cache_clear()
    used_site.answers["/a"] = Answer(brotli.compress(page()), {"Content-Encoding": "br"})
    used_site.assert_untouched("/a")


@pytest.mark.parametrize("media", ["text/html", "text/event-stream"])
def test_each_chunk_arrives_before_the_next_is_made(used_site, media):
    received = []

    def chunks():
        yield b"<!doctype html><head></head><body>"
        assert received == [b"<!doctype html><head></head><body>"]
        yield b"<p>late</p></body>"
        assert received[-1].endswith(b"</body>")
        yield b"<script>later()</script>"

    used_site.answers["/a"] = Answer(chunks(), {"Content-Type": media})
    reply = used_site.browser().get("/a", on_chunk=received.append)
    assert bool(reply.links) == (media == "text/html")


def test_a_compressed_stream_can_be_decoded_as_it_arrives(used_site):
    packer, unpacker, shown = zlib.compressobj(wbits=31), zlib.decompressobj(31), bytearray()

    def chunks():
        yield packer.compress(b"<html><body>early") + packer.flush(zlib.Z_SYNC_FLUSH)
        assert shown == b"<html><body>early"
        yield packer.compress(b"</body>") + packer.flush()

    used_site.answers["/a"] = Answer(chunks(), {"Content-Encoding": "gzip"})
    used_site.browser().get("/a", on_chunk=lambda chunk: shown.extend(unpacker.decompress(chunk)))
    assert unpacker.eof
    assert without_block(bytes(shown)) == b"<html><body>early</body>"


def test_a_compressed_stream_that_breaks_off_is_not_finished_as_a_good_one(used_site):
    used_site.answers["/a"] = Answer(
        [gzip.compress(page())[:-4], b""], {"Content-Encoding": "gzip"}
    )
    with pytest.raises(CorruptBodyError):
        used_site.browser().get("/a")


@pytest.mark.parametrize("has_length", [False, True])
def test_an_error_in_mid_body_is_raised_and_teaches_nothing(site, has_length):
    def chunks():
        yield page("Half a page")[:-20]
        raise ConnectionError

    received = []
    site.answers["/a"] = Answer(chunks(), {"Content-Length": "500" if has_length else None})
    with pytest.raises(ConnectionError):
        site.browser().get("/a", on_chunk=received.append)
    assert bool(received) != has_length
    assert site.offered()["/a"] != "Half a page"


@pytest.mark.parametrize(
    ("charset", "text"), [("latin-1", "café"), ("shift_jis", "表示"), ("utf-8-sig", "İİİ")]
)
def test_the_block_is_ascii_and_suits_any_such_charset(site, charset, text):
    site.answers["/b"] = Answer(page("Grüße 表"))
    site.browser("/b")
    site.sync()
    html = page(content=text).decode().encode(charset)
    site.answers["/a"] = Answer(html, {"Content-Type": f"text/html; charset={charset[:9]}"})
    reply = site.browser().get("/a")
    assert reply.block.isascii() and "Grüße 表" in reply.titles
    assert reply.block + b"</main>" in reply.body and without_block(reply.body) == html
    assert reply.header("content-length") == str(len(reply.body))


def test_the_block_can_go_in_an_element_named_by_its_id(open_site):
    site = open_site('[block]\nplace = "#side"')
    site.answers["/a"] = Answer(page(content='<aside id="side"><p>Also</p></aside>'))
    reply = site.browser().get("/a")
    assert b"<p>Also</p>" + reply.block + b"</aside>" in reply.body and reply.links


def test_links_are_absolute_under_a_base_on_another_host(used_site):
    used_site.answers["/a"] = Answer(page(head='<base href="https://cdn.test/assets/">'))
    links = used_site.browser("/b").get("/a", {"host": "forged.test"}).links
    assert links == [f"https://example.com{url}" for url in ("/", "/c", "/d")]


def test_wrapping_twice_gives_one_block_one_cookie_and_one_view(site):
    browser = Browser(site.start_worker(site.app))
    reply = browser.browse("/a", "/b")
    assert reply.body.count(BLOCK_START) == 1 and len(reply.all("set-cookie")) == 1
    assert site.trails() == [["/a", "/b"]]


def test_an_inner_wrapper_serves_the_pages_that_an_outer_one_does_not_list(open_site):
    inner = open_site()
    outer = open_site(urls=["/elsewhere"], app=inner.app)
    assert outer.browser().browse("/a", "/b").links == ["/", "/c", "/d"]
