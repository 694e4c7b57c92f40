"""Map: the Navigation Model with its tracks and traffic, and what policies have changed."""

import numpy as np
from werkzeug import Response
from werkzeug.exceptions import NotFound

from wsdm_adapt.arrays import Ints
from wsdm_adapt.console.drawing import CARD_HEIGHT, CARD_WIDTH, MAX_ROWS, Tree, draw
from wsdm_adapt.console.links import ClickableLinks
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.engine.policy import undone_element
from wsdm_adapt.model import Model
from wsdm_adapt.store import policy_journal

_CHANGES_PER_PAGE = 6
_MOST_FOUND = 12
_MOST_NEIGHBOURS = 6


def show(screen: Screen) -> Response:
    model, arguments = screen.snapshot.model, screen.request.args
    traffic = TrafficStats(screen.db, screen.snapshot)
    visits = traffic.visits
    tree = Tree(model, visits)
    search = arguments.get("find", "").strip()
    found = _find(model, search) if search else []
    chosen = found[0] if len(found) == 1 else model.node(arguments.get("node", ""))
    node = tree.root if chosen is None else chosen
    skip = screen.number("skip")
    columns = tree.columns_around(node, skip)
    drawn = [each for column in columns for each in column]
    first = screen.snapshot.offerable.traits.first
    moves = traffic.moves(first[drawn].tolist(), first.item(node))
    parents = tree.parent[drawn[1:]].tolist()
    values = {
        "model": model,
        "tree": tree,
        "visits": visits,
        "most_visits": max(visits[drawn].max(), 1),
        "node": node,
        "top": drawn[0],
        "drawing": draw(model, tree, columns, moves.between),
        "card": {"width": CARD_WIDTH, "height": CARD_HEIGHT},
        "hidden": {each: len(tree.children(each)) - parents.count(each) for each in drawn},
        "skip": skip,
        "rows": MAX_ROWS,
        "track_sizes": np.bincount(model.audience_index[model.alive], None, len(model.audiences)),
        "links": ClickableLinks(screen.snapshot, traffic),
        "came_from": _busiest(moves.into),
        "went_to": _busiest(moves.out_of),
        "sought": search,
        "found": sorted(found, key=lambda each: -visits[each])[:_MOST_FOUND],
        "found_count": len(found),
        **_changes(screen),
    }
    return screen.render("map", values)


def undo_or_redo(screen: Screen) -> Response:
    is_undo = "undo" in screen.request.form
    number = screen.number("undo" if is_undo else "redo")
    entries = policy_journal.entries(screen.db, number - 1)
    if not entries or entries[0].number != number:
        raise NotFound(f"There is no change {number}.")
    policy_journal.set_vetoed(screen.db, [entries[0].change], vetoed=is_undo)
    screen.engine.sync(read_pages=False)
    node, older = screen.request.args.get("node"), screen.number("older")
    response = screen.redirect("map", node=node, older=older)
    response.location += f"#change-{number}"
    return response


def _find(model: Model, words: str) -> list[int]:
    """Return the nodes of the page at a URL, or else those whose title or id has the words."""
    if words.startswith(("/", "http")) and (page := model.match_url(words)):
        return list(model.nodes_on(page))
    wanted = words.casefold()
    named = enumerate(zip(model.titles, model.node_ids, strict=True))
    return [n for n, names in named if wanted in " ".join(names).casefold() and model.alive[n]]


def _busiest(counts: Ints) -> list[tuple[int, int]]:
    """Return the few nodes with the highest counts above 0, each with its count."""
    nodes = np.argsort(-counts, kind="stable")[:_MOST_NEIGHBOURS].tolist()
    return [(node, int(counts[node])) for node in nodes if counts[node]]


def _changes(screen: Screen) -> dict[str, object]:
    """Return one page of the journal of changes, as values for the template."""
    db, older = screen.db, screen.number("older")
    with db.reading():
        listed = policy_journal.newest_entries(db, older, _CHANGES_PER_PAGE)
        count, vetoed = policy_journal.count_entries(db), policy_journal.vetoed(db)
    return {
        "changes": [
            (entry, entry.change in vetoed, undone_element(entry.change, vetoed))
            for entry in listed
        ],
        "change_count": count,
        "older": older,
        "per_page": _CHANGES_PER_PAGE,
    }
