"""A caller's filters and rights as clauses of a query. Every document carries its session's labels for them."""

from dataclasses import dataclass

import numpy as np

from brain_server.access.view import View
from brain_server.search.cluster.connection import Cluster, Json
from brain_server.search.filters import IndexFilter
from brain_server.store.sessions import Filters
from brain_sync.format.repositories import PROBE
from brain_sync.format.sessions import DOCUMENT, Role, source_name
from brain_sync.format.times import LATEST


@dataclass(frozen=True, eq=False)
class LabelFilter(IndexFilter):
    labels: tuple[Json, ...] = ()


class ClusterSessions:
    def __init__(self, cluster: Cluster, index: str) -> None:
        self._cluster, self._index = cluster, index

    def filter(self, view: View, filters: Filters, roles: frozenset[Role] = frozenset(Role)) -> IndexFilter:
        # Only the store knows which sessions touched a file, or have changed lately.
        listed = view.sessions.spans(filters) if filters.file or filters.changed_after else None
        return LabelFilter(
            None if listed is None else np.array([span.session_id for span in listed], np.int64),
            roles=roles,
            since=filters.since or 0,
            until=LATEST if filters.until is None else filters.until,
            labels=tuple(_labels(view, filters)),
        )

    def entries(self, where: IndexFilter) -> int:
        return self.total("entries", where)

    def total(self, field: str, where: IndexFilter, *more: Json) -> int:
        """The sum of a field over the filter's sessions."""
        query = {"bool": {"filter": [*clauses(where, of_entries=False), *more]}}
        body = {"query": query, "size": 0, "aggs": {"total": {"sum": {"field": field}}}}
        return int(self._cluster.search(self._index, body)["aggregations"]["total"]["value"])


def clauses(where: IndexFilter, *, of_entries: bool) -> list[Json]:
    """Documents that are not `of_entries` have all roles, and last from `at` to `last_at`."""
    found = list(where.labels) if isinstance(where, LabelFilter) else []
    if where.sessions is not None:
        found.append({"terms": {"session": where.sessions.tolist()}})
    if where.excluded:
        found.append(_not({"terms": {"session": sorted(where.excluded)}}))
    if where.timed:
        found.append({"range": {"at": {"lte": where.until}}})
        found.append({"range": {"at" if of_entries else "last_at": {"gte": where.since}}})
    return found


def _labels(view: View, filters: Filters) -> list[Json]:
    names = view.names
    found: list[Json] = []
    if filters.repository:
        found.append({"terms": {"repository": names.repositories_matching(filters.repository)}})
    elif not view.rights.is_everything:
        # What may be seen is listed, not what is hidden: a repository may appear while the query runs.
        visible = [old for name in names.known_repositories() for old in names.repositories.spellings(name)]
        found.append({"terms": {"repository": [*visible, PROBE]}})
    if filters.person:
        found.append({"terms": {"owner": names.people_matching(filters.person)}})
    if filters.source:
        found.append({"term": {"source": source_name(filters.source)}})
    if filters.branch:
        found.append({"term": {"branch": filters.branch.strip()}})
    if not filters.include_subagents:
        found.append({"term": {"is_subagent": False}})
    if not filters.include_documents:
        found.append(_not({"term": {"source": DOCUMENT}}))
    return found


def _not(query: Json) -> Json:
    return {"bool": {"must_not": query}}
