"""Marks the blocks that `wsdm-adapt build` writes into files, and takes them out again.

Invariant: taking a marked block out of a page gives back the page's own bytes.
"""

import re

_NAV = b'<nav class="wsdm-adapt"'
_MARK = b"wsdm-adapt-built"
# Neither pattern runs on into a later element, so a block whose end has been cut off by hand
# takes none of the page with it. The first also fits a block that a minifier has been over.
_MARKED = re.compile(
    rb"<nav\s[^<>]*?\bdata-%(mark)b\b[^<>]*>(?:[^<]++|<(?!nav\b))*?</ul>\s*</nav>"
    rb"|<!--%(mark)b-->(?:[^<]++|<(?!!--%(mark)b))*?<!--/%(mark)b-->" % {b"mark": _MARK}
)


def mark_as_built(block: bytes, *, is_default: bool) -> bytes:
    """Return the block with its mark. An owner's template may be any HTML, so comments bound it."""
    if is_default:
        return block.replace(_NAV, b"%b data-%b" % (_NAV, _MARK), 1)
    return b"<!--%b-->%b<!--/%b-->" % (_MARK, block, _MARK)


def without_built_blocks(page: bytes) -> bytes:
    """Return the page as it was before any build."""
    return _MARKED.sub(b"", page) if _MARK in page else page
