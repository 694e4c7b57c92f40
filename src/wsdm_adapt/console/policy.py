"""Policy editor: check a draft, try it on recorded sessions, activate it, or go back."""

import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from werkzeug import Response
from werkzeug.exceptions import BadRequest, NotFound

from wsdm_adapt.asl import PolicyError
from wsdm_adapt.asl.parser import reserved_words
from wsdm_adapt.asl.plan import explain
from wsdm_adapt.asl.site_names import check_site_names
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.engine.policy.dry_run import dry_run
from wsdm_adapt.engine.policy.sources import Definition, Source
from wsdm_adapt.engine.policy.workbench import RepeatedError, SupersededError, Workbench
from wsdm_adapt.errors import AdaptError, StoreError
from wsdm_adapt.store import policy_state

# A request stays well inside the 30 seconds after which gunicorn ends a worker.
ACTIVATION_SECONDS = 15
_TRIAL_SECONDS = 3
_VERSIONS_PER_PAGE = 8
_MOST_EXAMPLES = 4


class Problem(NamedTuple):
    """An error to show in the editor, with its position if it has one."""

    cause: str
    file: str = ""
    line: int = 0
    column: int = 0

    @classmethod
    def of(cls, error: AdaptError) -> "Problem":
        if isinstance(error, PolicyError) and error.at:
            return cls(error.cause, *error.at)
        return cls(str(error))


def show(screen: Screen) -> Response:
    number = screen.number("version")
    if not number and "files" not in screen.request.args:
        number = policy_state.active_number(screen.db)
        files, in_force = _files(screen)[0], _stored(screen, number)
        if files and files != in_force and not in_force.replaces:
            # The files have not been accepted, so they are what needs the owner's attention.
            number = 0
    return _render(screen, number, _stored(screen, number), {})


def act(screen: Screen) -> Response:
    """Handle the editor's form, and show the draft again with the result or the error."""
    action = screen.request.form.get("action", "")
    if action != "check" and action not in _ACTIONS:
        raise BadRequest("The editor has no such action.")
    number = screen.number("version")
    draft = _draft(screen, _stored(screen, number))
    if action == "check":
        return _check(screen, draft)
    try:
        result = _ACTIONS[action](screen, draft)
    except StoreError:
        raise
    except RepeatedError as error:
        return _render(screen, number, draft, {"remark": str(error)})
    except SupersededError as error:
        values = {"problem": Problem.of(error), "follows": policy_state.active_number(screen.db)}
        return _render(screen, number, draft, values, 409)
    except AdaptError as error:
        return _render(screen, number, draft, {"problem": Problem.of(error)}, 422)
    return result if isinstance(result, Response) else _render(screen, number, draft, result)


def resume(screen: Screen) -> Response:
    """Give back a draft that was sent after its login had ended."""
    number = screen.number("version")
    remark = "Your sign-in had ended, so nothing was done. Here is the text that was sent."
    return _render(screen, number, _draft(screen, _stored(screen, number)), {"remark": remark})


def _stored(screen: Screen, number: int) -> Definition:
    """Return a stored version of the policy.

    Version 0 is the files as they are now.
    """
    if not number:
        return _files(screen)[0] or Definition((Source("policy.asl", ""),), {})
    found = policy_state.versions_up_to(screen.db, number, 1)
    if not found or found[0].number != number:
        raise NotFound(f"There is no version {number}.")
    return Definition.from_json(found[0].definition)


def _files(screen: Screen) -> tuple[Definition | None, str]:
    """Return what the configuration names, or why that cannot be read."""
    try:
        return Definition.read(screen.engine.config), ""
    except PolicyError as error:
        return None, str(error)


def _draft(screen: Screen, opened: Definition) -> Definition:
    """Return the opened version with the form's texts in place of its own."""
    texts = screen.request.form.getlist("text")
    if len(texts) != len(opened.sources):
        raise BadRequest("The form does not hold one text for each of this version's files.")
    # Browsers send every line break as CR LF.
    sources = [
        Source(source.file, text.replace("\r\n", "\n"))
        for source, text in zip(opened.sources, texts, strict=True)
    ]
    return Definition(tuple(sources), opened.params)


def _review(screen: Screen, draft: Definition) -> dict[str, object]:
    """Compile the draft, and return its error or its plan as values for a template."""
    try:
        programs = draft.compile(screen.engine.config).programs
        check_site_names(programs, screen.snapshot)
        if (rejection := screen.engine.policy.state.rejection) and draft == _files(screen)[0]:
            return {"problem": Problem.of(rejection), "plan": None}
    except PolicyError as error:
        return {"problem": Problem.of(error), "plan": None}
    return {
        "problem": None,
        "plan": [explanation for each in programs for explanation in explain(each)],
    }


def _check(screen: Screen, draft: Definition) -> Response:
    """Return the draft's error and plan as JSON, for the editor's script as the owner types."""
    review = _review(screen, draft)
    problem = review["problem"]
    reply = {
        "problem": problem._asdict() if isinstance(problem, Problem) else None,
        "plan": screen.render("plan", review).get_data(as_text=True),
    }
    return Response(json.dumps(reply), mimetype="application/json")


def _render(
    screen: Screen, number: int, draft: Definition, result: dict[str, object], status: int = 200
) -> Response:
    active = policy_state.active_number(screen.db)
    in_force, opened = _stored(screen, active), _stored(screen, number)
    files, files_problem = _files(screen)
    newest = screen.number("from") or active
    versions = policy_state.versions_up_to(screen.db, newest, _VERSIONS_PER_PAGE)
    files_error = _review(screen, files)["problem"] if files and files != in_force else None
    is_sent = screen.request.method == "POST"
    values = {
        "number": number,
        "draft": draft,
        "is_changed": draft.sources != opened.sources,
        "active": active,
        "follows": screen.number("follows") if is_sent else active,
        "in_force": in_force,
        "files": files,
        "files_problem": files_problem,
        "versions": [(version, Definition.from_json(version.definition)) for version in versions],
        "reserved_words": " ".join(reserved_words()),
        "snippet": screen.request.form.get("snippet", ""),
        "just_activated": not is_sent and screen.number("activated") == active > 0,
        "files_error": files_error,
        "open_file": screen.request.form.get("open") or _first_edited(draft, opened),
        "token": secrets.token_hex(8),
        "remark": "",
        "trial": None,
        "ran": None,
    }
    return screen.render("policy", values | _review(screen, draft) | result, status)


def _first_edited(draft: Definition, opened: Definition) -> str:
    """Return the file to show when no script has said which one was open."""
    edited = [source for source in draft.sources if source not in opened.sources]
    return (edited or draft.sources)[0].file


def _workbench(screen: Screen) -> Workbench:
    return Workbench(screen.engine.config, screen.db, screen.snapshot, screen.engine.clock)


def _try_draft(screen: Screen, draft: Definition) -> dict[str, object]:
    """Run the draft and the version in force on recorded sessions, and return the differences."""
    current = _stored(screen, policy_state.active_number(screen.db))
    trial = dry_run(_workbench(screen), current, draft, _TRIAL_SECONDS)
    # One for each page, since a policy tends to change a page's block in one way.
    examples = {difference.trail[-1]: difference for difference in trial.differences}
    errors = {error.at: Problem.of(error) for error in trial.draft.errors}
    return {
        "trial": trial,
        "examples": list(examples.values())[:_MOST_EXAMPLES],
        "errors": list(errors.values()),
    }


def _activate(screen: Screen, definition: Definition) -> Response:
    number = _workbench(screen).activate(definition, screen.number("follows"), ACTIVATION_SECONDS)
    screen.engine.sync(read_pages=False)
    return screen.redirect("policy", activated=number)


def _use_files(screen: Screen, draft: Definition) -> Response:
    return _activate(screen, Definition.read(screen.engine.config))


def _roll_back(screen: Screen, draft: Definition) -> Response:
    return _activate(screen, _stored(screen, screen.number("to")))


def _run_snippet(screen: Screen, draft: Definition) -> dict[str, object]:
    form = screen.request.form
    keep = form["action"] == "run-snippet"
    rules = form.get("snippet", "").replace("\r\n", "\n")
    token = form.get("token", "")
    ran = _workbench(screen).run_snippet(rules, ACTIVATION_SECONDS, keep=keep, token=token)
    return {"ran": ran, "kept": keep}


_ACTIONS: dict[str, Callable[[Screen, Definition], Response | dict[str, object]]] = {
    "dry-run": _try_draft,
    "activate": _activate,
    "use-files": _use_files,
    "roll-back": _roll_back,
    "try-snippet": _run_snippet,
    "run-snippet": _run_snippet,
}
