"""Requests to the cluster. Each one either does all that it was asked to, or raises ClusterError."""

import logging
import secrets
import ssl
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec
from opensearchpy import OpenSearch, exceptions

from brain_server.settings import Settings
from brain_sync.endpoint import is_loopback
from brain_sync.format.errors import InvalidError, UnavailableError

Json = dict[str, Any]
Result = TypeVar("Result")

_BULK_BYTES = 4 << 20
_OTHER_NODES = 2  # that are tried when one does not answer
_PORTS = {"http": 9200, "https": 443}
_BUSY = (429, 503)
_BACK_OFF_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16)
# With segment replication, a refresh reaches a replica only some time later.
FRESHEST = "_primary"
_WRONG_URL = (
    "BRAIN_SEARCH_URL is wrong. Write it like https://user:password@host:9200, with commas between nodes, "
    "and percent-encode any punctuation in the password."
)

logging.getLogger("opensearch").setLevel(logging.ERROR)  # below that, it logs the words of each request


class ClusterError(UnavailableError):
    @classmethod
    def because(cls, reason: str) -> Self:
        """The reason is what the cluster does or has, as in "cannot be reached"."""
        return cls(
            f"Search is not available: the OpenSearch cluster (BRAIN_SEARCH_URL) {reason}. Nothing was lost, "
            "and writing, `browse`, `read_session` and `resume` still work. Tell Brain's admin if this lasts."
        )


class BusyError(ClusterError):
    """The same request may be taken a little later. Even a sound cluster says so while a new shard starts."""


class Write(NamedTuple):
    """One item of a bulk request."""

    target: str  # an index
    id: str
    session: int  # a session's documents stay together on one shard
    document: object = None  # None deletes it


class Cluster:
    """Any number of threads may read through it."""

    def __init__(self, settings: Settings, timeout: float, before_writing: Callable[[], None] = lambda: None):
        nodes = _nodes(settings)
        self._transport = OpenSearch(
            nodes,
            timeout=timeout,
            max_retries=min(len(nodes) - 1, _OTHER_NODES),
            retry_on_timeout=True,
            dead_timeout=10,
            pool_maxsize=16,
        ).transport
        self._timeout = timeout
        self._before_writing = before_writing
        # Replicas score a little differently, so it keeps to the same ones.
        self._copies = secrets.token_hex(4)
        # A retry may reorder a batch, so it has a document only once.
        self._queued: dict[tuple[str, str], bytes] = {}
        self._queued_bytes = 0

    def request(self, method: str, path: str, body: object = None, **parameters: object) -> Json:
        """Send any request. A body that is not bytes is sent as JSON."""
        return self._until_taken(partial(self._send, method, path, body, **parameters))

    def find(self, path: str) -> Json | None:
        """A document, or None if it or its index is not there."""
        reply = self.request("GET", path, ignore=404)
        return reply if reply.get("found") else None

    def search(self, index: str, body: Json, **parameters: object) -> Json:
        """Search every shard, or fail."""
        whole: Json = {"allow_partial_search_results": "false", "preference": self._copies}
        return self.request("POST", f"/{index}/_search", body, **whole | parameters)

    def count(self, questions: Sequence[tuple[str, Json]]) -> list[int]:
        """How many documents match each query, in its index."""
        lines: list[Json] = []
        for index, query in questions:
            lines.append({"index": index, "allow_partial_search_results": False, "preference": self._copies})
            lines.append({"query": query, "size": 0, "track_total_hits": True})
        replies = self._until_taken(partial(self._send_searches, lines))
        return [reply["hits"]["total"]["value"] for reply in replies]

    def write(self, writes: Iterable[Write]) -> None:
        """Write these, and whatever was queued. They are durable at once, and searchable after `refresh`."""
        for write in writes:
            self.queue(write)
        items = list(self._queued.values())
        self.forget_queued()
        if items:
            self._before_writing()
            self._until_taken(partial(self._send_writes, items))

    def queue(self, write: Write) -> None:
        """Write this with others, at the next `write` at the latest. Only one thread may queue or write."""
        address = {"_index": write.target, "_id": write.id, "routing": write.session}
        if write.document is None:
            lines = _encode_lines([{"delete": address}])
        else:
            lines = _encode_lines([{"index": address}, write.document])
        self._queued[write.target, write.id] = lines
        self._queued_bytes += len(lines)
        if self._queued_bytes >= _BULK_BYTES:
            self.write(())

    def forget_queued(self) -> None:
        """Drop what has been queued and not sent."""
        self._queued = {}
        self._queued_bytes = 0

    def delete(self, indexes: Collection[str], query: Json) -> None:
        """Delete all that matches, whether or not it has been refreshed."""
        self.refresh(indexes)
        self._before_writing()
        path = f"/{','.join(indexes)}/_delete_by_query"
        reply = self.request("POST", path, {"query": query}, preference=FRESHEST)
        if reply["failures"] or reply["timed_out"]:
            raise ClusterError.because("did not finish deleting")

    def refresh(self, indexes: Iterable[str]) -> None:
        """Make what has been written searchable."""
        self.request("POST", f"/{','.join(indexes)}/_refresh")

    def close(self) -> None:
        self._transport.close()

    def _until_taken(self, attempt: Callable[[], Result]) -> Result:
        """While the cluster is busy, try again after ever longer waits, for no longer than the timeout."""
        give_up_at = time.monotonic() + self._timeout
        for wait in _BACK_OFF_SECONDS:
            try:
                return attempt()
            except BusyError:
                if time.monotonic() + wait > give_up_at:
                    raise
            time.sleep(wait)
            self._before_writing()  # another server may have taken the lead meanwhile
        return attempt()

    def _send(self, method: str, path: str, body: object, **parameters: object) -> Json:
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        try:
            reply = self._transport.perform_request(method, path, parameters, data) or {}
        except exceptions.SSLError as error:
            reason = "has a certificate that is not trusted (see BRAIN_SEARCH_CA_FILE)"
            raise ClusterError.because(reason) from error
        except exceptions.ConnectionTimeout as error:
            raise ClusterError.because("did not answer in time") from error
        except exceptions.ConnectionError as error:
            raise ClusterError.because("cannot be reached") from error
        except exceptions.TransportError as error:  # not chained: its details can quote what was sent
            raise _refusal(error.status_code, _error_type(error.info)) from None
        except exceptions.SerializationError:
            reply = None
        if not isinstance(reply, dict):
            raise ClusterError.because("does not answer as OpenSearch does")
        if reply.get("_shards", {}).get("failed"):
            raise ClusterError.because("has shards that failed")
        return reply

    def _send_searches(self, lines: list[Json]) -> list[Json]:
        replies: list[Json] = self._send("POST", "/_msearch", _encode_lines(lines))["responses"]
        for reply in replies:
            if "error" in reply:
                raise _refusal(reply["status"], _error_type(reply))
        return replies

    def _send_writes(self, waiting: list[bytes]) -> None:
        """Those that the cluster takes leave the list, so that another attempt sends only the rest."""
        reply = self._send(
            "POST",
            "/_bulk",
            b"".join(waiting),
            require_alias="true",  # or a write to an index that has gone would make one that keeps the text
            filter_path="items.*.status,items.*.error.type",
        )
        outcomes = [outcome for result in reply["items"] for outcome in result.values()]
        for outcome in outcomes:
            if "error" in outcome and outcome["status"] not in _BUSY:
                raise _refusal(outcome["status"], _error_type(outcome))
        waiting[:] = [item for item, outcome in zip(waiting, outcomes, strict=True) if "error" in outcome]
        if waiting:
            raise _refusal(_BUSY[0], "writes are still turned away")


def _encode_lines(lines: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def _error_type(reply: object) -> str:
    """As OpenSearch names it. A balancer in front of the cluster answers in its own way, and often not in JSON."""
    match reply:
        case {"error": {"type": str(name)}}:
            return name
        case _:
            return "no reason given"


def _refusal(status: int | str, kind: str) -> ClusterError:
    if status in (401, 403) and kind != "cluster_block_exception":
        return ClusterError.because(f"refused Brain's user name, password or permissions ({status})")
    if kind == "index_not_found_exception":
        return ClusterError.because("has lost part of the index, which is being built again")
    if status in _BUSY:
        return BusyError.because(f"is busy, short of disk space or missing a node ({status}, {kind[:60]})")
    return ClusterError.because(f"refused a request ({status}, {kind[:60]})")


def _nodes(settings: Settings) -> list[Json]:
    """The credentials of the first address serve for those that have none."""
    addresses = settings.search_url.get_secret_value().split(",") if settings.search_url else []
    try:
        urls = [urlsplit(address.strip()) for address in addresses]
        return [_node(url, url if url.username else urls[0], settings) for url in urls]
    except ValueError:
        raise InvalidError(_WRONG_URL) from None


def _node(url: SplitResult, login: SplitResult, settings: Settings) -> Json:
    if url.scheme not in _PORTS or not url.hostname or url.query or url.fragment:
        raise InvalidError(_WRONG_URL)
    node: Json = {
        "host": url.hostname,
        "port": url.port or _PORTS[url.scheme],
        "url_prefix": url.path.rstrip("/"),
    }
    if url.scheme == "https":
        node |= {"use_ssl": True, "ssl_context": _trust(settings)}
    if login.username:
        if url.scheme == "http" and not is_loopback(url.hostname):
            raise InvalidError(
                "BRAIN_SEARCH_URL has a password, which is only sent over https. Use https://."
            )
        node["http_auth"] = (unquote(login.username), unquote(login.password or ""))
    return node


def _trust(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.search_ca_file)
    except OSError as error:
        raise InvalidError(
            f"BRAIN_SEARCH_CA_FILE cannot be used ({error.strerror}). Give a file of PEM certificates."
        ) from None
