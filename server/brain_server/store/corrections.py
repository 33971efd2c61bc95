"""What a new version of a session may change in an entry that is already stored."""

from collections.abc import Callable
from dataclasses import dataclass

from brain_server.store.incoming import EntryRow
from brain_sync.format.bodies import text_of
from brain_sync.format.sessions import Role
from brain_sync.format.traffic import OMITTED

_REDACTED = "[REDACTED:"


@dataclass
class Corrector:
    """Judges one version's entries. A newer reader corrects an older one, and a later reading an earlier one."""

    read_body: Callable[[str], str]  # by digest
    is_current: bool  # nothing shows it to be an old archive or a shortened file
    is_later: bool  # it is current, and was certainly read after the stored version
    redactor_gain: int  # how much newer its rules of redaction are
    has_same_redactor: bool  # the team's patterns too
    erases: bool = False  # some entry has lost text, which must now leave every file

    def corrected(self, old: EntryRow, offered: EntryRow) -> EntryRow:
        """The entry as it should now be stored."""
        if offered == old or offered.reader < old.reader:
            return old
        body = offered.body if self._takes_body(old, offered) else old.body
        is_traffic = offered.is_traffic or (old.is_traffic and body == old.body != offered.body)
        if offered.reader > old.reader:
            return offered._replace(at=old.at, follows=old.follows, body=body, is_traffic=is_traffic)
        # A plan becomes a summary once it is approved, and a result can be saved before its outcome or its call.
        takes_role = self.is_later or offered.role == Role.SUMMARY
        return old._replace(
            role=offered.role if takes_role else old.role,
            body=body,
            is_traffic=old.is_traffic or offered.is_traffic,
            status=old.status or offered.status,
            exit_code=offered.exit_code if old.exit_code is None else old.exit_code,
            answers=offered.answers if old.answers is None else old.answers,
            undone=offered.undone if self.is_current else old.undone,
        )

    def _takes_body(self, old: EntryRow, offered: EntryRow) -> bool:
        has_newer_reader = offered.reader > old.reader
        if offered.body == old.body or offered.is_traffic or (old.is_traffic and not has_newer_reader):
            return False
        before = self.read_body(old.body)
        after = self.read_body(offered.body)
        if after.startswith(before):  # it has gained its structure, or the rest of what the agent was writing
            return True
        if not (has_newer_reader or self.is_current):
            return False
        if self._is_step_back(old, offered, before, after):
            return False
        self.erases |= not text_of(after).startswith(text_of(before))
        return True

    def _is_step_back(self, old: EntryRow, offered: EntryRow, before: str, after: str) -> bool:
        """Whether the offered body would lose text, or show what was taken out."""
        has_newer_reader = offered.reader > old.reader
        newly_removed = _removals(after) - _removals(before)
        if newly_removed > 0:
            return False
        if newly_removed < 0 and not self._may_show_more(has_newer_reader):
            return True
        if before.startswith(after) and not has_newer_reader:
            return True
        # Clients delete long outputs in time, and then a reader finds only their beginnings.
        is_output = offered.role == Role.TOOL_RESULT and offered.status != "refused" and not old.is_traffic
        return is_output and len(text_of(after)) < len(text_of(before)) // 2

    def _may_show_more(self, has_newer_reader: bool) -> bool:
        """Half of a harmless string can look like a secret, and a newer reader may leave a whole part out."""
        if has_newer_reader:
            return self.redactor_gain >= 0
        return self.is_later and self.has_same_redactor


def _removals(body: str) -> int:
    text = text_of(body)
    return text.count(_REDACTED) + text.count(OMITTED)
