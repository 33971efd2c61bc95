"""A running Brain: its parts, put together and taken apart in order."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from brain_server.access.audit import Audit
from brain_server.access.identity import Identities
from brain_server.memory import Memory
from brain_server.search.following.follower import Follower
from brain_server.search.models import Models
from brain_server.search.opening import open_follower
from brain_server.search.searcher import Searcher
from brain_server.services.censor import Censor
from brain_server.services.finding import Finding
from brain_server.services.forgetting import Forgetting
from brain_server.services.learning import Learning
from brain_server.services.publishing import Publishing
from brain_server.services.reading import Reading
from brain_server.services.requests import Requests
from brain_server.services.stats import Statistics
from brain_server.services.upkeep import Upkeep
from brain_server.services.views import Views
from brain_server.settings import Settings
from brain_server.store import Store, prepare_folder
from brain_sync.format.errors import InvalidError, UnavailableError


@dataclass(frozen=True)
class Brain:
    """What `open_brain` has started."""

    settings: Settings
    store: Store
    identities: Identities
    audit: Audit
    follower: Follower
    searcher: Searcher
    memory: Memory
    views: Views
    finding: Finding
    reading: Reading
    forgetting: Forgetting
    publishing: Publishing
    statistics: Statistics
    requests: Requests
    upkeep: Upkeep

    def why_not_ready(self) -> str | None:
        """Anyone may ask, so it gives no detail."""
        try:
            self.store.log.head()
        except UnavailableError:
            return "The database is not available."
        # Beside other servers it should wait its turn. Alone, a partial answer is better than none.
        if self.settings.database_url and not self.follower.caught_up.is_set():
            return "The index is catching up."
        return None


@contextmanager
def exclusive_folder(settings: Settings) -> Iterator[None]:
    """Hold the data folder against any other server. The system lets go of it if this process dies."""
    prepare_folder(settings)
    lock = FileLock(settings.data_dir / "server.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise UnavailableError(
            f"Another Brain is using {settings.data_dir}. Stop it first, or set another BRAIN_DATA_DIR. "
            "Several servers can share one PostgreSQL, each with a folder of its own."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def open_brain(settings: Settings) -> Iterator[Brain]:
    """Start every part, and stop them in the opposite order afterwards."""
    identities = Identities(settings)  # first, so that a wrong file of rights or tokens stops it at once
    with ExitStack() as stack:
        stack.enter_context(exclusive_folder(settings))
        store = stack.enter_context(Store.open(settings))
        mode = store.log.head().mode
        if mode != settings.mode:
            raise InvalidError(
                f"BRAIN_MODE is {settings.mode}, but this data belongs to a {mode} Brain. "
                f"Set BRAIN_MODE={mode}, or start afresh in another BRAIN_DATA_DIR."
            )
        models = stack.enter_context(closing(Models.of(settings)))
        follower = stack.enter_context(closing(open_follower(settings, store, models)))
        publishing = stack.enter_context(closing(Publishing(settings, store, follower)))
        audit = stack.enter_context(closing(Audit(store, settings)))
        searcher = Searcher(store, follower, models, settings.search_timeout_seconds)
        memory = Memory(settings, store, searcher)
        views = Views(settings, store)
        upkeep = stack.enter_context(closing(Upkeep(settings, store, follower, memory, audit)))
        learning = Learning(
            store, lambda text: Censor(settings, store).text(text), enabled=mode == "personal"
        )
        yield Brain(
            settings=settings,
            store=store,
            identities=identities,
            audit=audit,
            follower=follower,
            searcher=searcher,
            memory=memory,
            views=views,
            finding=Finding(settings, searcher, memory, views, learning),
            reading=Reading(store, views, learning),
            forgetting=Forgetting(settings, store, views),
            publishing=publishing,
            statistics=Statistics(settings, store, follower, memory, upkeep),
            requests=Requests(store, audit),
            upkeep=upkeep,
        )
