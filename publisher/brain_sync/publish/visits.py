"""Which of the folders that a session went to are places of their own.

An agent steps into /tmp or a build folder all the time. That says nothing of who may read the session.
"""

import tempfile
from pathlib import Path, PurePath

from brain_sync.publish.checkouts import is_inside
from brain_sync.publish.placing import Placer
from brain_sync.publish.state import SeenChat
from brain_sync.sources.base import Place

_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")


def places_that_count(chat: SeenChat, placer: Placer) -> list[Place]:
    """Where it began, every checkout that it is known to have been in, and any folder that may be private."""
    placements = {place: placer.place(place.folder, place.origin, *chat.uuids) for place in chat.all_places}
    roots = [placement.root for placement in placements.values() if placement]

    def counts(place: Place) -> bool:
        placement = placements[place]
        if place.folder == chat.cwd or (placement and not placement.is_local):
            return True
        checkout, _ = placer.folders.checkout_of(place.folder, chat.uuids)
        if (checkout and checkout.main) or place.folder in placer.folders.failures:
            return True
        if _is_scratch(place.folder, chat.cwd or "") or is_inside(chat.cwd or "", place.folder):
            return False
        if checkout:
            return not _belongs_to_a_program(place.folder)
        return not any(root != place.folder and is_inside(place.folder, root) for root in roots)

    return list(filter(counts, placements))


def _is_scratch(folder: str, start: str) -> bool:
    """Not for a session that began in a temporary folder, since its person keeps checkouts there."""
    temporary = [top for top in (tempfile.gettempdir(), *_TEMPORARY) if is_inside(folder, top)]
    return bool(start and temporary) and not any(is_inside(start, top) for top in temporary)


def _belongs_to_a_program(folder: str) -> bool:
    """As `~/.cargo/registry` does, and `~/Documents` does not."""
    path = PurePath(folder)
    return path.is_relative_to(Path.home()) and str(path.relative_to(Path.home())).startswith(".")
