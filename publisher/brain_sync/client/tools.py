"""Brain's tools as methods, for people who write their own agent."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal, Self, TypeVar

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.config import load_config
from brain_sync.endpoint import Endpoint, find_endpoint
from brain_sync.format import replies
from brain_sync.format.hints import Hint
from brain_sync.format.replies import Briefing, MemoryKind, Receipt, RecordKind

_T = TypeVar("_T")
_Moment = str | date | None  # ISO text, a date or a datetime. One with no zone is UTC.


class Client:
    """One Brain's tools. Threads may share it. Close it, or use it in a `with` block.

    `endpoint` defaults to BRAIN_MCP_URL and `token` to BRAIN_TOKEN, then each to what `brain-sync setup`
    saved. Every failure is a `brain_sync.format.errors.BrainError`.
    """

    def __init__(self, endpoint: str | None = None, *, token: str | None = None, timeout: float = 60) -> None:
        if token is None:
            found = find_endpoint(endpoint, load_config())
        else:
            found = Endpoint(endpoint or find_endpoint(None, load_config()).url, token)
        self._connection = Connection(found, timeout)

    @property
    def endpoint(self) -> str:
        """The server's `/mcp` address."""
        return self._connection.endpoint.url

    def search(
        self,
        query: str,
        *,
        repository: str = "",
        person: str = "",
        source: str = "",
        branch: str = "",
        file: str = "",
        since: _Moment = None,
        until: _Moment = None,
        roles: Sequence[str] = (),
        include_subagents: bool = True,
        limit: int | None = None,
        max_hits_per_session: int = 3,
        cursor: str | None = None,
    ) -> replies.SearchReply:
        """Sessions that match, best first, with excerpts; and records that match.

        With no `limit` it gives as many as make a short reply. Pass `next_cursor` back as `cursor` for more.
        """
        return self._call("search", replies.SearchReply, locals())

    def browse(
        self,
        *,
        repository: str = "",
        person: str = "",
        source: str = "",
        branch: str = "",
        file: str = "",
        since: _Moment = None,
        until: _Moment = None,
        include_subagents: bool = False,
        limit: int = 20,
        cursor: str | None = None,
    ) -> replies.BrowseReply:
        """Sessions, newest first. Pass `next_cursor` back as `cursor` for more."""
        return self._call("browse", replies.BrowseReply, locals())

    def read_session(
        self,
        session_id: str = "",
        *,
        uuid: str = "",
        roles: Sequence[str] = (),
        around: int | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> replies.SessionPage:
        """A page of one session, verbatim. `around` is a hit's `seq`; `roles=["all"]` adds tool calls."""
        return self._call("read_session", replies.SessionPage, locals())

    def stats(self) -> replies.Stats:
        """What this Brain holds, and how fresh it is."""
        return self._call("stats", replies.Stats, {})

    def access(self) -> replies.Access:
        """Who the server takes you to be, and which repositories it takes."""
        return self._call("access", replies.Access, {})

    def checkpoint(
        self,
        project: str,
        task: str,
        *,
        state: str = "",
        decisions: Sequence[str] = (),
        failed: Sequence[str] = (),
        next: str = "",
        open_questions: Sequence[str] = (),
        files: Sequence[str] = (),
        branch: str = "",
        handoff_to: str = "",
        done: bool = False,
        agent: str = "",
        recorded_at: _Moment = None,
    ) -> Receipt:
        """Save where a task stands. `recorded_at` gives it an earlier time, for imports."""
        return self._call("checkpoint", Receipt, locals())

    def note_progress(
        self, project: str, text: str, *, branch: str = "", agent: str = "", recorded_at: _Moment = None
    ) -> Receipt:
        """Jot down a finding or a dead end between checkpoints."""
        return self._call("note_progress", Receipt, locals())

    def remember(
        self,
        text: str,
        *,
        kind: MemoryKind = "fact",
        project: str = "",
        tags: Sequence[str] = (),
        supersedes: str | None = None,
        agent: str = "",
        session_id: str | None = None,
        quote: str | None = None,
        recorded_at: _Moment = None,
    ) -> Receipt:
        """Save a lasting statement. With no project it is team-wide; a preference is yours alone.

        With `session_id` and `quote` it is a lesson, which is refused unless that session has those words.
        """
        return self._call("remember", Receipt, locals())

    def forget(
        self,
        *,
        session_id: str | None = None,
        record_id: str | None = None,
        undo: bool = False,
        erase: bool = False,
    ) -> Receipt:
        """Take back a session, for good, or a record, which `undo` restores unless it was erased."""
        return self._call("forget", Receipt, locals())

    def resume(
        self,
        project: str,
        *,
        branch: str = "",
        person: str = "",
        since: str = "",
        budget: int = 4000,
        exclude_session: str = "",
    ) -> Briefing:
        """Where work stopped. `since` is an earlier briefing's anchor; `exclude_session` is your own id."""
        return self._call("resume", Briefing, locals())

    def context(self, task: str, *, project: str = "", budget: int = 4000) -> Briefing:
        """All that bears on a task."""
        return self._call("context", Briefing, locals())

    def recall(self, query: str, *, project: str = "", budget: int = 4000) -> Briefing:
        """What is known now, and who said so."""
        return self._call("recall", Briefing, locals())

    def before_you_try(self, approach: str, *, project: str = "", budget: int | None = None) -> Briefing:
        """Dead ends like this approach, from any repository."""
        return self._call("before_you_try", Briefing, locals())

    def why(self, file: str = "", *, project: str = "", code: str | None = None) -> Briefing:
        """The decisions, dead ends and sessions behind a file, or behind `code`: some of its lines.

        With no `file`, `code` may be a unified diff of several files. It is sent as it is given.
        """
        return self._call("why", Briefing, locals())

    def blame(self, file: str, code: str, *, project: str = "") -> replies.BlameReply:
        """The session that wrote each run of lines in `code`, which is the text of `file` or a part of it."""
        return self._call("blame", replies.BlameReply, locals())

    def digest(
        self,
        project: str = "",
        *,
        person: str = "",
        tag: str = "",
        since: _Moment = None,
        until: _Moment = None,
        budget: int = 4000,
    ) -> Briefing:
        """What was done since a date or an anchor (by default, in the last week), then all that is open."""
        return self._call("digest", Briefing, locals())

    def about(self, name: str, *, project: str = "", budget: int = 4000) -> Briefing:
        """What is known of a person, service, library, ticket or file, and who has worked on it."""
        return self._call("about", Briefing, locals())

    def manual(self, project: str, *, budget: int = 2500, shareable: bool = False) -> Briefing:
        """What a newcomer needs: rules, commands that work, failures that recur, decisions and what is open.

        `shareable` gives the form for a file in the repository, without people's names.
        """
        return self._call("manual", Briefing, locals())

    def distill(
        self, project: str, *, cursor: str | None = None, done: str | None = None, budget: int = 6000
    ) -> Briefing:
        """A page of what people said that nobody has distilled yet.

        `done` is a page's anchor, and marks all up to that page as read, for the whole team.
        """
        return self._call("distill", Briefing, locals())

    def hint(
        self,
        project: str,
        *,
        prompt: str = "",
        output: str = "",
        command: str = "",
        file: str = "",
        branch: str = "",
        exclude_session: str = "",
        told: Sequence[str] = (),
    ) -> Hint:
        """A few lines on a prompt, a failed command's output or a file, or empty text if nothing is close.

        `told` holds the `cited` keys of earlier hints, whose evidence is then left out. The text is sent as it is
        given, and the server keeps none of it.
        """
        return self._call("hint", Hint, locals())

    def history(
        self,
        project: str = "",
        *,
        person: str | None = None,
        kind: RecordKind | Literal["all"] = "all",
        tag: str = "",
        since: _Moment = None,
        limit: int = 20,
        cursor: str | None = None,
    ) -> replies.HistoryReply:
        """Records, newest first, replaced ones included."""
        return self._call("history", replies.HistoryReply, locals())

    def admin_requests(
        self,
        *,
        actor: str = "",
        name: str = "",
        since: _Moment = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> replies.RequestsReply:
        """For admins: the audit, newest first."""
        return self._call("admin_requests", replies.RequestsReply, locals())

    def admin_request_stats(
        self,
        *,
        actor: str = "",
        name: str = "",
        since: _Moment = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> replies.RequestStats:
        """For admins: counts and latency by actor and tool."""
        return self._call("admin_request_stats", replies.RequestStats, locals())

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, tool: str, reply: type[_T], parameters: Mapping[str, object]) -> _T:
        """`parameters` are the calling method's own, so that its signature is the one list of them."""
        arguments = {name: value for name, value in parameters.items() if name != "self"}
        meta = {rpc.RECORDED_AT: arguments.pop("recorded_at", None)}
        if tool == "resume":
            meta[rpc.SESSION] = arguments.pop("exclude_session")
        return self._connection.call(tool, arguments, reply, meta)
