"""The server's own pass over incoming text: the team's patterns, and secrets that were scrubbed before."""

from msgspec.structs import replace

from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.incoming import version_number
from brain_server.store.scrubbed import remove_scrubbed
from brain_sync.format.archive import ArchivedSession
from brain_sync.format.bodies import changed_body
from brain_sync.format.protocol import BranchReport
from brain_sync.format.redaction import Redactor
from brain_sync.format.sessions import SessionHeader


class Censor:
    """Knows the secrets that had been scrubbed when it was made."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._redactor, self._scrubbed = Redactor(settings.redact_patterns), store.scrubbed.all()
        self.redactor_version = self._redactor.version
        self.scrubs_known = len(self._scrubbed)
        self._has_rules = bool(settings.redact_patterns or self._scrubbed)

    def text(self, text: str) -> str:
        """For text that no laptop has redacted."""
        return remove_scrubbed(self._redactor.redact(text), self._scrubbed)

    def body(self, text: bytes, *, all_rules: bool = False) -> bytes:
        """The very same object, if there is nothing to remove. A laptop has applied Brain's own rules."""
        if not (self._has_rules or all_rules):
            return text
        redact = self._redactor.redact if all_rules else self._redactor.redact_team_patterns
        censored = changed_body(
            text.decode(), lambda part: remove_scrubbed(redact(part), self._scrubbed)
        ).encode()
        return text if censored == text else censored

    def has_newer_rules(self, header: SessionHeader) -> bool:
        """Whether the laptop that redacted this session is of an earlier release."""
        theirs = header.redactor_version
        return bool(theirs) and version_number(theirs) < version_number(self.redactor_version)

    def branches(self, report: BranchReport) -> BranchReport:
        merged = [replace(merge, branch=self.text(merge.branch)) for merge in report.merged]
        return BranchReport(report.repository, self.text(report.default_branch), merged)

    def session(self, session: ArchivedSession) -> ArchivedSession:
        line, header = session.line, session.line.session
        labels = {name: self.text(getattr(header, name)) for name in ("title", "branch", "model")}
        line.session = replace(header, **labels)
        if self._has_rules:
            line.files = [replace(file, path=self.text(file.path)) for file in line.files]
        tools = {tool: self.text(tool) for tool in {ref.tool for ref in session.entries}}
        for ref in session.entries:
            ref.tool = tools[ref.tool]
        return session
