"""Filters in OpenSearch's query language, and the doc values that come back with a hit in place of a source."""

from base64 import b64decode

from brain_server.search.cluster.connection import Json
from brain_server.search.filters import IndexFilter
from brain_server.search.places import PLACE_COLUMNS, Place


def clauses(where: IndexFilter, *, of_entries: bool) -> list[Json]:
    """All but the roles. Documents that are not `of_entries` last from `at` to `last_at`."""
    found: list[Json] = []
    for label, values, is_wanted in where.conditions:
        among = {"terms": {label: list(values)}}
        found.append(among if is_wanted else none_of(among))
    if where.excluded:
        found.append(none_of({"terms": {"session": sorted(where.excluded)}}))
    if where.is_timed:
        found.append({"range": {"at": {"lte": where.until}}})
        found.append({"range": {"at" if of_entries else "last_at": {"gte": where.since}}})
    return found


def all_of(*queries: Json) -> Json:
    """Matches what each of them does, and gives no score."""
    return {"bool": {"filter": queries}}


def none_of(*queries: Json) -> Json:
    """Matches what none of them does."""
    return {"bool": {"must_not": queries}}


def returning(*fields: str) -> Json:
    """The part of a search that asks for these doc values and nothing else."""
    return {"docvalue_fields": fields, "stored_fields": "_none_", "track_total_hits": False}


def place_of(hit: Json) -> Place:
    """Of a hit that returned PLACE_COLUMNS."""
    return Place.unpacked(*(hit["fields"][name][0] for name in PLACE_COLUMNS))


def vector_of(hit: Json) -> bytes:
    """Of a hit that returned `vector`."""
    return b64decode(hit["fields"]["vector"][0] + "==")  # it may come without its padding
