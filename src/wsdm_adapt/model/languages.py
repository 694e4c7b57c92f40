"""Which languages a link may join."""


def understands(language: str, other: str) -> bool:
    """The tag "en" goes with "en-GB", but "en-GB" and "en-US" are a site's two editions.

    An unknown language, "", goes with any.
    """
    shorter, longer = sorted((f"{language.lower()}-", f"{other.lower()}-"), key=len)
    return shorter == "-" or longer.startswith(shorter)
