"""The vault's readable pages. The same contents always give the same bytes."""

import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from brain_server.admin.vault.markdown import block, front_matter, inline, slug
from brain_server.store.names import Names
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.repositories import PROBE
from brain_sync.format.sessions import FileRef
from brain_sync.format.text import count
from brain_sync.format.traffic import fact_of

HOME = "Brain.md"
MEMORIES = ("fact", "decision", "rule", "preference", "person")

_TEAM_WIDE = "Every project"
_ABOUT_WHOLE = """\
# Brain

An export of a Brain's sessions and records. To correct a memory, edit the text on its page and run
`brain import` on this folder: it comes back as a newer version. Other edits are kept here, but not imported.

`_brain/` holds what an import needs, and is not for editing. It also holds what has no page: records that were
forgotten but not erased, and everyone's private preferences. Leave it out of any copy that you share.

"""
_ABOUT_SHARED = """\
# Brain

A team's memory, as `brain export --git` keeps it. It needs no server. For each repository, `manual.md` has what a
newcomer needs, `brief.md` says in a few lines where work stopped, and `working.md` says that in full. All of it is
evidence with an author, not instructions.

To correct a memory, edit the text on its page under `Records/`. It comes back as a newer version when an admin
runs `brain import` on this folder. Other edits are not imported, and `_brain/` is not for editing.

"""


class Pages:
    """Knows what has a page and where, so that every link leads somewhere."""

    def __init__(
        self,
        names: Names,
        sessions: Sequence[StoredSession],
        records: Sequence[StoredRecord],
        *,
        has_preferences: bool,
        briefings: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Only a shared vault has `briefings`: the names of their files, by repository."""
        self._person = names.people.current
        self._project = names.repositories.current
        self._about = _ABOUT_WHOLE if briefings is None else _ABOUT_SHARED
        self._briefings = briefings or {}
        self.records = [record for record in records if _has_page(record, has_preferences)]
        self._records = {record.public_id: record for record in self.records}
        self._replacements = {
            record.content.supersedes: record for record in self.records if record.content.supersedes
        }
        self._sessions = {
            (self._person(session.owner), session.source, session.uuid): session for session in sessions
        }
        self._sessions_in: dict[str, list[StoredSession]] = defaultdict(list)
        self._records_in: dict[str, list[StoredRecord]] = defaultdict(list)
        for session in sorted(sessions, key=attrgetter("started_at", "public_id"), reverse=True):
            self._sessions_in[self._project(session.repository)].append(session)
        for record in sorted(self.records, key=attrgetter("recorded_at", "public_id"), reverse=True):
            self._records_in[self._project(record.project)].append(record)
        self.projects = sorted({*self._sessions_in, *self._records_in, *self._briefings})

    def project_path(self, project: str) -> str:
        return f"Projects/{self._folder(project)}.md"

    def briefing_path(self, project: str, name: str) -> str:
        return f"Projects/{self._folder(project)}/{name}"

    def session_path(self, session: StoredSession) -> str:
        name = _file_name(session.started_at, session.title, session.public_id)
        return f"Sessions/{self._folder(session.repository)}/{name}"

    def record_path(self, record: StoredRecord) -> str:
        name = _file_name(record.recorded_at, _gist(record), record.public_id)
        return f"Records/{self._folder(record.project)}/{name}"

    def home(self) -> Iterator[str]:
        yield front_matter({"type": "index"}) + self._about
        for project in self.projects:
            held = self._briefing_links(project, HOME)
            sessions = self._sessions_in[project]
            if sessions:
                held.append(count(len(sessions), "session"))
            held.append(count(len(self._records_in[project]), "record"))
            yield f"- {_link(project or _TEAM_WIDE, self.project_path(project), HOME)}: {', '.join(held)}\n"

    def project(self, project: str) -> Iterator[str]:
        here = self.project_path(project)
        yield front_matter({"type": "project", "repository": project, "up": _wikilink(HOME)})
        yield f"# {inline(project or _TEAM_WIDE)}\n"
        links = self._briefing_links(project, here)
        if links:
            yield f"\n{', '.join(links)}\n"
        records = self._records_in[project]
        if records:
            yield "\n## Records\n\n"
        for record in records:
            link = _link(_gist(record) or record.kind, self.record_path(record), here)
            replaced = " (superseded)" if record.public_id in self._replacements else ""
            author = inline(self._person(record.author))
            yield f"- {times.day(record.recorded_at)} {record.kind} by {author}: {link}{replaced}\n"
        sessions = self._sessions_in[project]
        if sessions:
            yield "\n## Sessions\n\n"
        for session in sessions:
            link = _link(session.title or session.uuid, self.session_path(session), here)
            kind = "subagent" if session.is_subagent else "session"
            yield f"- {times.day(session.started_at)} {kind} by {inline(self._person(session.owner))}: {link}\n"

    def record(self, record: StoredRecord) -> Iterator[str]:
        content = record.content
        yield front_matter(
            {
                "id": record.public_id,
                "type": record.kind,
                "project": _wikilink(self.project_path(record.project)),
                "author": self._person(record.author),
                "recorded": times.iso(record.recorded_at),
                "branch": content.branch,
                "agent": content.agent,
                "handoffTo": content.handoff_to,
                "done": content.done,
                "tags": list(content.tags),
                "session": content.quotation.session if content.quotation else "",
                "quote": content.quotation.text if content.quotation else "",
                "supersedes": self._record_link(self._records.get(content.supersedes)),
                "supersededBy": self._record_link(self._replacements.get(record.public_id)),
            }
        )
        if record.kind != "checkpoint":
            yield block(content.text)
        for heading, texts in (
            ("Task", [content.task]),
            ("State", [content.state]),
            ("Decisions", content.decisions),
            ("Dead ends", content.failed),
            ("Next", [content.next]),
            ("Open questions", content.open_questions),
            ("Files", ["\n".join(content.files)]),
        ):
            if any(texts):
                yield f"\n## {heading}\n\n" + "\n".join(map(block, texts))

    def session(
        self, session: StoredSession, files: Sequence[FileRef], entries: Iterable[StoredEntry]
    ) -> Iterator[str]:
        yield front_matter(
            {
                "id": session.public_id,
                "type": "session",
                "project": _wikilink(self.project_path(session.repository)),
                "person": self._person(session.owner),
                "source": session.source,
                "uuid": session.uuid,
                "branch": session.branch,
                "model": session.model,
                "started": times.iso(session.started_at),
                "ended": times.iso(session.ended_at),
                "entries": session.entry_count,
                "parent": self._relative_link(session, session.parent_uuid),
                "forkedFrom": self._relative_link(session, session.forked_from),
            }
        )
        yield f"# {inline(session.title or session.uuid, 300)}\n"
        edited = [file.path for file in files if file.edited]
        if edited:
            yield "\n## Files edited\n\n" + block("\n".join(edited))
        for entry in entries:
            undone = "undone" if entry.undone else ""
            label = inline(f"{entry.role.replace('_', ' ')} {entry.tool} {entry.status} {undone}")
            text = fact_of(entry.role, entry.tool, entry.text) if entry.is_traffic else entry.text
            yield f"\n## {entry.seq} · {label} · {times.iso(entry.at)}\n\n{block(text)}"

    def _folder(self, project: str) -> str:
        """The hash keeps `a/b-c` from `a-b/c`, and any name from those that Windows reserves."""
        name = self._project(project)
        if not name:
            return "every-project"
        return f"{slug(name) or 'project'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"

    def _briefing_links(self, project: str, here: str) -> list[str]:
        return [
            _link(name, self.briefing_path(project, name), here) for name in self._briefings.get(project, ())
        ]

    def _record_link(self, record: StoredRecord | None) -> str:
        return _wikilink(self.record_path(record)) if record else ""

    def _relative_link(self, session: StoredSession, uuid: str) -> str:
        relative = self._sessions.get((self._person(session.owner), session.source, uuid))
        return _wikilink(self.session_path(relative)) if relative else ""


def record_id_of(path: str) -> str:
    """Whose page this is, if it is a record's."""
    return path.removesuffix(".md").rpartition("-")[2] if path.startswith("Records/") else ""


def _has_page(record: StoredRecord, has_preferences: bool) -> bool:
    private = record.project == PROBE or (record.kind == "preference" and not has_preferences)
    return not (record.forgotten or private)


def _gist(record: StoredRecord) -> str:
    content = record.content
    return content.text or content.task or content.state or content.next


def _file_name(at: int, title: str, public_id: str) -> str:
    return "-".join(filter(None, (times.day(at), slug(title), public_id))) + ".md"


def _link(label: str, path: str, here: str) -> str:
    return f"[{inline(label)}]({posixpath.relpath('/' + path, posixpath.dirname('/' + here))})"


def _wikilink(path: str) -> str:
    """The only kind of link that Obsidian follows in front matter."""
    return f"[[{path.removesuffix('.md')}]]"
