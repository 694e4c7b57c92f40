"""Generated pages full of decoys, and html5lib's opinion of where a block landed in one."""

import html5lib
from hypothesis import strategies as st

_BAIT = st.lists(
    st.sampled_from(
        [
            *("</main>", "</body>", "</BODY >", "</html>", "</div>", "<main>", "<div role=main>"),
            *(
                "<script>",
                "<!-- wsdm-adapt -- ",
                "<div id=side>",
                "<template>",
                "<",
                ">",
                "=",
                " é İ",
            ),
        ]
    ),
    max_size=3,
).map("".join)
_HIDING_PLACES = [
    "<!-- {} -->",
    "<!-- {} --!>",
    "<script>x = '{}'</script>",
    "<SCRIPT type=module>`{}`</SCRIPT\n>",
    "<script><!-- <script> {} </script> </body></main> --></script>",
    "<style>/* {} */</style>",
    "<textarea>{}</textarea>",
    "<iframe>{}</iframe>",
    "<xmp>{}</xmp>",
    '<iframe srcdoc="{}"></iframe>',
    '<img alt="{}">',
    "<img alt='{}' title=\"it's\">",
    '<img alt = "> {}"/>',
    "<img alt=\n         '> {} <b'>",
]
_HARMLESS = [
    *("text", "1 < 2 > 0", "a <= b", 'say "', "it's", "x='", "role=main", "<br>", "<p>İé</p>"),
    *("<!-->", "<!--->", "<?pi </main>", "</ </body>", "<br </main>", "<a href=/x?y=>z</a>"),
    *("<svg><title/></svg>", "<main hidden></main>", "<main-menu></main-menu>", "<b id=sides></b>"),
    "<template><main></main><div id=side></div><!-- wsdm-adapt --></template>",
]
_LEAF = st.sampled_from(_HARMLESS) | st.builds(str.format, st.sampled_from(_HIDING_PLACES), _BAIT)
_CONTENT = st.recursive(
    st.lists(_LEAF, max_size=3).map("".join),
    lambda inner: st.builds("<div class=x>{}</DIV>{}".format, inner, inner),
    max_leaves=3,
)
_MAINS = [
    "<main data-expected>{}</main>",
    "<MAIN data-expected class='a>b'>{}</Main >",
    '<div data-expected role="main">{}</div>',
    "<section title='<p>' ROLE = main data-expected>{}</section>",
]
_STARTS = ["<!doctype html>", "\ufeff<!DOCTYPE html>\n<html lang=en>", " <!-- </body> --><html>"]


@st.composite
def documents(draw):
    """UTF-8 bytes. The block belongs in the element marked `data-expected`, or else in <body>."""
    main = draw(st.sampled_from([*_MAINS, "{}"])).format(draw(_CONTENT))
    # Long pages are searched in another way than short ones.
    padding = " " * draw(st.sampled_from([0, 9000]))
    head = f"<head><title>{draw(_BAIT)}</title>{padding}</head><body>"
    end = draw(st.sampled_from(["</body></html>", "</BODY\n>", "</html>", ""]))
    if end:
        end += draw(st.sampled_from(["", "\n", "<!-- </body></main> -->"]))
    return (
        draw(st.sampled_from(_STARTS)) + head + draw(_CONTENT) + main + draw(_CONTENT) + end
    ).encode()


@st.composite
def cut_up(draw, data):
    cuts = sorted(draw(st.lists(st.integers(0, len(data)), max_size=6)))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]


def assert_block_ends_the_expected_element(html):
    tree = html5lib.parse(html, namespaceHTMLElements=False, transport_encoding="utf-8")
    (block,) = tree.findall(".//nav[@class='wsdm-adapt']")
    parent = tree.find(".//*[@data-expected]")
    if parent is None:
        parent = tree.find("body")
    children = list(parent)
    assert block in children
    # A parser moves white space and comments that follow </body> into the body.
    assert not (block.tail or "").strip()
    assert not [later for later in children[children.index(block) + 1 :] if type(later.tag) is str]
