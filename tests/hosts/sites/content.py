"""What every sample site serves, whatever its framework."""

import random

TOPICS = ["apples", "pears", "plums", "figs", "dates", "limes", "grapes", "melons"]
URLS = [f"/fruit/{topic}" for topic in TOPICS]
DOWNLOAD = random.Random(0).randbytes(3_000_000)


def page(topic, greeting=""):
    # Long enough to be compressed, and to leave Django's ASGI handler in several pieces.
    # Most of it is in comments, which take no time to index.
    sentence = f"Crème brûlée with {topic}. "
    text = f"<p>{sentence * 2}</p><!-- {sentence * 120} -->\n" * 25
    return (
        f"<!doctype html><html><head><title>{greeting}All about {topic}</title></head>"
        f"<body><main>{text}</main><footer>The orchard</footer></body></html>"
    )


def page_in_pieces(topic):
    whole = page(topic).encode()
    return (whole[start : start + 9_999] for start in range(0, len(whole), 9_999))
