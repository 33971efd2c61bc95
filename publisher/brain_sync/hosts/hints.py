"""Asking Brain for a hint. Text leaves the machine here with no preview, so consent comes first."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from brain_sync.client.projects import project_for
from brain_sync.client.servers import last_hello
from brain_sync.config import Config, load_config
from brain_sync.endpoint import Endpoint, agreed_scope, find_endpoint
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.hints import MAX_HINT_CHARS, Hint
from brain_sync.format.repositories import LOCAL, Scope
from brain_sync.hosts.events import Event
from brain_sync.hosts.forks import with_originals
from brain_sync.hosts.hook_state import Marks
from brain_sync.hosts.moments import Moment, both_ends, folders_entered
from brain_sync.hosts.output import render
from brain_sync.hosts.place import Place
from brain_sync.hosts.session_hints import SessionHints
from brain_sync.publish.checkouts import checkout_root, is_inside

if TYPE_CHECKING:
    from brain_sync.format.redaction import Redactor

_TEXT_END = 4_400  # characters sent of each end of a prompt or an output
_COMMAND_START = 1_000


class Permit(NamedTuple):
    """Where a session's text may be sent, and for which checkout."""

    endpoint: Endpoint
    place: Place  # with only the remotes that were agreed to
    config: Config


def permit(event: Event, hints: SessionHints, address: str | None) -> Permit | None:
    """None unless this machine has agreed to send text from every repository that the session has been in.

    A fork is held to the same as its original, whose text it shares. This makes no request.
    """
    config = load_config()
    if not any(config.hints.values()) or config.paused:
        return None
    endpoint = find_endpoint(address, config)
    if not config.hints.get(endpoint.url):
        return None
    lineage = with_originals(event)
    if any(session.lower().startswith(tuple(config.excluded_sessions)) for session in lineage):
        return None

    agreed = Scope(agreed_scope(endpoint, config))
    hello = last_hello(endpoint.url)
    aliases = Aliases(hello.repository_aliases if hello else {})
    places = []
    # Private folders that it has left count too, and each is judged by today's consent.
    left = [folder for session in lineage for folder in Marks(session).listed("private-folders")]
    for folder in dict.fromkeys([*event.folders, *folders_entered(event), *left]):
        place = Place.of(folder)
        remotes = tuple(name for name in place.remotes if name in agreed or aliases.current(name) in agreed)
        is_agreed = bool(remotes) or LOCAL + folder in agreed
        if _is_excluded(folder, config) or (not is_agreed and checkout_root(folder)):
            hints.session.add("private-folders", folder)
            return None
        if is_agreed:
            places.append(place._replace(remotes=remotes))
    return Permit(endpoint, places[0], config) if places else None


def hint_output(event: Event, moments: list[Moment], hints: SessionHints, permit: Permit, via: str) -> str:
    """What to print for the first of these moments about which Brain has something new to say."""
    # These take most of a hint's time, and an event that gets no permit does without them.
    from brain_sync.client.connection import Connection
    from brain_sync.format.redaction import Redactor

    place = permit.place
    with Connection(permit.endpoint, hook=moments[0].kind) as connection:
        hello = connection.hello()  # for the team's patterns as they are now
        try:
            project = project_for(place.remotes, place.folder, hello)
        except (InvalidError, RefusedError):  # named to `setup`, but not one that this Brain takes
            return ""
        redactor = Redactor(hello.redact_patterns)
        asker = {
            "project": project,
            "branch": redactor.redact(place.branch),
            "exclude_session": event.session,
            "told": hints.told(),
        }
        for moment in moments:
            with hints.asking(moment) as is_ours:
                if not is_ours:
                    continue
                hint = connection.call("hint", asker | _question(moment, place, redactor), Hint)
            if hint.markdown and hints.may_show(moment.kind, hint.cited):
                return render(hint.markdown[:MAX_HINT_CHARS], "brain-hint", event, via)
    return ""


def may_be_sent(moment: Moment, permit: Permit) -> bool:
    """A file must be this checkout's own, and not of a repository inside it."""
    if moment.kind != "file":
        return True
    path = Path(moment.text).resolve()
    root = Path(permit.place.root).resolve()
    is_ours = path.is_relative_to(root) and checkout_root(str(path.parent)) in (str(root), None)
    return is_ours and not path.is_dir() and not _is_excluded(moment.text, permit.config)


def _is_excluded(path: str, config: Config) -> bool:
    return any(is_inside(path, folder) for folder in config.excluded_folders)


def _question(moment: Moment, place: Place, redactor: "Redactor") -> dict[str, str]:
    """Text is redacted before it is cut, so that no cut splits a secret."""
    from brain_sync.format.redaction import TextKind, reveals_secret

    if moment.kind == "file":
        path = Path(moment.text).resolve().relative_to(Path(place.root).resolve())
        return {"file": redactor.redact(path.as_posix())}
    if moment.kind == "prompt":
        prompt = redactor.redact(moment.text, TextKind.PROMPT)
        return {"prompt": both_ends(prompt, _TEXT_END)}
    kind = TextKind.SECRET_OUTPUT if reveals_secret(moment.command) else TextKind.PLAIN
    output = redactor.redact(moment.text, kind)
    command = redactor.redact(moment.command)
    return {"output": both_ends(output, _TEXT_END), "command": command[:_COMMAND_START]}
