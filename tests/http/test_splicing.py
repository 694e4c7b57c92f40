import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import assert_block_ends_the_expected_element, cut_up, documents
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.splicing import Splitter
from wsdm_adapt.places import MAIN as MAIN_STEP
from wsdm_adapt.places import Place, TagStep, places_for

BLOCK = b'<nav class="wsdm-adapt"></nav>'
MAIN, MARKER, SIDE = Place(), Place((), "marker", is_required=True), places_for("#Side", "end")[0]
START = b"<!doctype html>"


def splice(chunks, place=MAIN, block=b"@"):
    splitter, sent = Splitter([place]), []
    for number, chunk in enumerate(chunks, 1):
        before, after = splitter.feed(chunk, number == len(chunks))
        sent += [before] if after is None else [before, block, after]
    return b"".join(sent), splitter.findings


def check_every_split(expected, place):
    """`expected` has "@" where the block belongs. Returns the findings."""
    page = expected.replace(b"@", b"")
    whole, findings = splice([page], place)
    assert whole == expected
    assert splice([page + b" " * 9000], place)[0].replace(b" " * 9000, b"") == expected
    for cut in range(len(page) + 1):
        assert splice([page[:cut], page[cut:]], place) == (expected, findings)
    assert splice([*(bytes([byte]) for byte in page), b""], place) == (expected, findings)
    return findings


@pytest.mark.parametrize(
    "expected",
    [
        b"<body><main>a@</main><footer></footer></body>",
        b"<body>a@</body></html>",
        b"<BODY>a@</BODY >",
        b"<p>a@</html>",
        b"<title>Minified</title><p>no closing tags@",
        b"<div role='main'><div><div></div></div>@</div><div></div></body>",
        b"<div role=main><main></main>@</div>",
        b"a <<div role=main>@</div></body>",
        b"<main>never closed@</body>",
        b"<main hidden></main><main>@</main>",
        b"<template><main></main><template></template></body></template>@</body>",
        b"<html><body><html><body>pasted</body></html>more@</body></html>",
        b"<p data-role=main></p><p role=maintenance></p>role=main @</body>",
        b"<noscript></body></noscript><svg><style/></svg>@</body>",
        b"<script>write('<main></main><script>a<\\/script></body>')</script>@</body>",
        b"<body>@</body><script>'</body>'</script><!-- </body> -->",
        b'<a title="a> </main> <b"></a>@</body>',
        b"<!-- wsdm-adapt -->@</body>",
        "<main>İİİ@</main>".encode(),
        "<main>表示@</main>".encode("shift_jis"),
        b"<main>\xe9\xff\xfe@</main>",
    ],
)
def test_the_block_ends_the_main_content_however_the_page_is_split(expected):
    check_every_split(START + expected, MAIN)


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (MARKER, b"<main></main><!-- wsdm-adapt -->@<!-- wsdm-adapt --></body>"),
        (MARKER, b"<script><!-- wsdm-adapt --></script><!--wsdm-adapt-->@"),
        (SIDE, b"<main></main><p id=side></p><ul id='Side'><li><ul></ul>@</ul></body>"),
        (SIDE, b'<p data-id="Side"></p><aside\nID="Side">@</aside>'),
        (SIDE, b"<<<p id=Side>@</p>"),
    ],
)
def test_the_owner_can_choose_the_place(place, expected):
    check_every_split(START + expected, place)


@pytest.mark.parametrize(
    ("place", "page", "reason"),
    [
        (MAIN, b'{"html": "<html><body></body></html>"}', Skip.NOT_A_DOCUMENT),
        (MAIN, b"<div>fragment</div></body>", Skip.NOT_A_DOCUMENT),
        (MAIN, b"", Skip.NOT_A_DOCUMENT),
        (MAIN, "<html><body></body>".encode("utf-16"), Skip.NOT_A_DOCUMENT),
        (MAIN, "<html><body></body>".encode("utf-16-le"), Skip.NOT_A_DOCUMENT),
        (MAIN, START + b"<meta charset=ISO-2022-JP></body>", Skip.CHARSET),
        (MAIN, START + b"<html amp><body></body>", Skip.AMP_OR_FRAMESET),
        (MAIN, START + "<html ⚡><body></body>".encode(), Skip.AMP_OR_FRAMESET),
        (MAIN, START + b"<html><frameset></frameset></html>", Skip.AMP_OR_FRAMESET),
        (MAIN, START + b"<script>cut short</body>", Skip.NO_PLACE),
        (MAIN, START + b"<a href='cut short></body>", Skip.NO_PLACE),
        (MARKER, START + b"<main></main></body>", Skip.NO_PLACE),
        (SIDE, START + b"<main></main></body>", Skip.NO_PLACE),
    ],
)
def test_a_page_without_a_place_is_unchanged_and_says_why(place, page, reason):
    assert check_every_split(page, place).refusal is reason


def selected(selector, position="end"):
    return places_for(selector, position)[0]


COLUMN = TagStep("div", (("class", "col-8"),))
IN_COLUMN = Place((MAIN_STEP, COLUMN))
BEFORE_PAGER = Place((COLUMN._replace(encloses=True), TagStep("nav")), "before")


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (IN_COLUMN, b"<div class=col-8></div><main><div class='a col-8'><div></div>@</div></main>"),
        (IN_COLUMN, b"<main><div class=col-80>col-8</div><p class=col-8></p>@</main>"),
        (IN_COLUMN, b"<main><div class=col-8><div>never closed</div>@</main></div>"),
        (IN_COLUMN, b"<p>another template</p>@</body>"),
        (Place((TagStep("section", skip=1),)), b"<section><SECTION>@</section></section>"),
        (BEFORE_PAGER, b"<nav></nav><div class=col-8><div></div>@<nav></nav></div>"),
        (BEFORE_PAGER, b"<div class=col-8><div></div>@</div><nav></nav>"),
        (selected("div.a.b"), b"<div class=a></div><p class='a b'></p><div class='b a'>@</div>"),
        (selected("[data-x]"), b"<p title=data-x></p><p data-x>@</p>"),
        (selected(".a .b"), b"<p class=a></p><i class=b></i><p class=a><i class=b>@</i></p>"),
        (selected("body h1", "after"), b"<body><h1>Title</h1>@<p></p>"),
        (selected("img.cover", "after"), b"<img class=cover>@<p></p></body>"),
        (selected(".a", "before"), b"<!-- <p class=a> -->@<p class=a></p>"),
    ],
)
def test_a_place_is_followed_step_by_step(place, expected):
    check_every_split(START + expected, place)


_DIV_SHRAPNEL = [
    *(b"<div>", b"</div>", b'<div class="a">', b"<DIV>", b"</div >", b"<div\n>", b"<divider>"),
    *(b'<a b="', b"<a b='", b"<a ", b'">', b"'>", b">", b'"', b"'", b"=", b" ", b"<"),
    *(b"<!--", b"-->", b"<script>", b"</script>", b"<template>", b"</template>"),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(_DIV_SHRAPNEL), max_size=16))
def test_many_divs_are_counted_as_if_they_were_read_one_by_one(pieces):
    filler = b'<div class="card"><div>words</div></div>' * 60
    page = START + b"<div class=col-8><div>" + filler + b"".join(pieces) + filler + b"</div>" * 9
    # Chunks this short are not sifted by arrays.
    short_chunks = [page[at : at + 1000] for at in range(0, len(page), 1000)]
    assert splice([page], Place((COLUMN,))) == splice(short_chunks, Place((COLUMN,)))


def test_the_head_is_read_on_the_way():
    head = b'<html LANG="fr-CA"><base href="//cdn.test/"><meta content="NOINDEX" name="Robots">'
    findings = check_every_split(head + b"@</html>", MAIN)
    assert (findings.language, findings.has_base, findings.noindex) == ("fr-ca", True, True)

    head = (
        b'<html><base href="/"><meta name=robots content="max-image-preview:none"><!-- noindex -->'
    )
    findings = check_every_split(head + b"@</html>", MAIN)
    assert (findings.language, findings.has_base, findings.noindex) == ("", False, False)


def test_only_an_unfinished_tag_is_held_back():
    splitter = Splitter([MAIN])
    assert splitter.feed(START + b"<p>caf\xc3", False) == (START + b"<p>caf\xc3", None)
    assert splitter.feed(b"\xa9<script>a < b", False) == (b"\xa9<script>a < b", None)
    assert splitter.feed(b"</script></bo", False) == (b"</script>", None)
    assert splitter.feed(b"dy>", False) == (b"", b"</body>")


@settings(max_examples=300)
@given(st.data())
def test_a_parser_finds_the_block_at_the_end_of_the_main_content(data):
    page = data.draw(documents())
    whole, _ = splice([page], block=BLOCK)
    assert_block_ends_the_expected_element(whole)
    assert whole.replace(BLOCK, b"") == page
    assert splice(data.draw(cut_up(page)), block=BLOCK)[0] == whole


_SHRAPNEL = (
    b"< > </ <! <!-- --> - = \" ' / a <a <script> </script> </body> <main> </main> role=main"
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([b" ", *_SHRAPNEL.split()]), max_size=25), st.data())
def test_broken_markup_survives_and_is_treated_alike_whole_and_in_chunks(pieces, data):
    page = START + b"".join(pieces)
    whole, _ = splice([page])
    assert whole.replace(b"@", b"", 1) == page
    assert splice(data.draw(cut_up(page)))[0] == whole


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (b"<main>", b"@</main></script>--></main></body>"),
        (b"<main><main>", b"</main></script>-->@</main></body>"),
        (b"<main><script>", b"</main></script>-->@</main></body>"),
        (b"<main><!--", b"</main></script>-->@</main></body>"),
        (b"<body>", b"</main></script>--></main>@</body>"),
        (b"<meta charset=iso-2022-jp><main>", b"</main></script>--></main></body>"),
    ],
)
def test_a_chunk_that_was_seen_before_is_read_in_the_light_of_what_precedes_it(start, expected):
    filler = b"<p>words</p>" * 1000
    chunks = [START + start + filler, filler, filler + expected.replace(b"@", b"")]
    first = splice(chunks)
    assert first[0] == START + start + 3 * filler + expected
    assert splice(chunks) == first


def test_pages_that_share_their_last_chunk_keep_their_own_findings():
    end = b"<p>words</p>" * 1000 + b"</html>"
    for language in ("nl", "fr", "nl"):
        start = f"<html lang={language}>".encode() + b" " * 2000
        assert splice([start, end])[1].language == language


def test_a_huge_inline_image_in_small_chunks_is_passed_over():
    chunks = [START + b'<main><img src="data:', *[b"A" * 100] * 20_000, b'"></main>']
    assert splice(chunks)[0].endswith(b'A">@</main>')


def test_a_tag_that_never_ends_is_given_up():
    chunks = [START + b'<img alt="', *[b">" * 100] * 5_000, b'"></body>']
    sent, findings = splice(chunks)
    assert (sent, findings.refusal) == (b"".join(chunks), Skip.TOO_LARGE)
