"""How `[goal] pages` spells a goal: a URL pattern, which an action has a method in front of."""

import re
from typing import NamedTuple

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_SPELLING = re.compile(rf"(?:({'|'.join(_METHODS)}) +)?([/*].*)", re.DOTALL)


class GoalPattern(NamedTuple):
    """One entry of `[goal] pages`."""

    # Empty unless the goal is an action.
    method: str
    url: str

    @classmethod
    def parse(cls, text: str) -> "GoalPattern":
        if (found := _SPELLING.fullmatch(text)) is None:
            raise ValueError(
                f'{text!r} must be a path that starts with "/", such as "/news/*", or an action'
                f' such as "POST /basket/add/*", whose method is one of {", ".join(_METHODS)}'
            )
        return cls(*found.groups(""))


def check_goal_pattern(text: str) -> str:
    GoalPattern.parse(text)
    return text
