"""Results in the form that `--json` prints."""

from typing import Any


def as_plain(value: Any) -> Any:
    """Return the value with a dictionary for each named tuple, which JSON would make a list."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: as_plain(each) for key, each in value.items()}
    return [as_plain(each) for each in value] if isinstance(value, list) else value
