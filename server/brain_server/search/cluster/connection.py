"""Requests to the cluster. Each one either does all that it was asked to, or raises ClusterError."""

import logging
import secrets
import ssl
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from opensearchpy import OpenSearch, exceptions

from brain_server.settings import Settings
from brain_sync.endpoint import is_loopback
from brain_sync.format.errors import InvalidError, UnavailableError

Json = dict[str, Any]

_BULK_BYTES = 4 << 20
_OTHER_NODES = 2  # that are tried when one does not answer
_BUSY = (429, 503)
_BACK_OFF_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 16)
_WRONG_URL = (
    "BRAIN_SEARCH_URL is wrong. Write it like https://user:password@host:9200, with commas between nodes, "
    "and percent-encode any punctuation in the password."
)

logging.getLogger("opensearch").setLevel(logging.ERROR)  # below that, it logs the words of each request


class ClusterError(UnavailableError):
    @classmethod
    def because(cls, reason: str) -> "ClusterError":
        return cls(
            f"Search is not available: the OpenSearch cluster (BRAIN_SEARCH_URL) {reason}. Nothing was lost, "
            "and writing, `browse`, `read_session` and `resume` still work. Tell Brain's admin if this lasts."
        )


class Write(NamedTuple):
    """One item of a bulk request."""

    target: str  # an index
    id: str
    session: int  # a session's documents stay together on one shard
    document: object = None  # None deletes it


class Cluster:
    """Safe to share between threads."""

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
        self._before_writing = before_writing
        self._copies = secrets.token_hex(
            4
        )  # replicas score a little differently, so it keeps to the same ones

    def request(self, method: str, path: str, body: object = None, **parameters: object) -> Json:
        return self._send(method, path, body, parameters)

    def find(self, path: str) -> Json | None:
        """A document, or None if it or its index is not there."""
        reply = self._send("GET", path, None, {"ignore": 404})
        return reply if reply.get("found") else None

    def search(self, index: str, body: Json, **parameters: object) -> Json:
        whole = {"allow_partial_search_results": "false", "preference": self._copies}
        return self._send("POST", f"/{index}/_search", body, whole | parameters)

    def count(self, questions: Sequence[tuple[str, Json]]) -> list[int]:
        """How many documents match each query, in its index."""
        lines: list[Json] = []
        for index, query in questions:
            lines += [
                {"index": index, "allow_partial_search_results": False, "preference": self._copies},
                {"query": query, "size": 0, "track_total_hits": True},
            ]
        replies = self.request("POST", "/_msearch", msgspec.json.Encoder().encode_lines(lines))["responses"]
        if failed := next((reply for reply in replies if "error" in reply), None):
            raise _refusal(failed["status"], failed["error"]["type"])
        return [reply["hits"]["total"]["value"] for reply in replies]

    def write(self, writes: Iterable[Write]) -> None:
        """In order, for any one document. They are durable at once, and searchable after `refresh`."""
        batch: dict[
            tuple[str, str], bytes
        ] = {}  # a retry may reorder a batch, so it has a document only once
        size, encode = 0, msgspec.json.Encoder().encode_lines
        for index, id_, session, document in writes:
            address = {"_index": index, "_id": id_, "routing": session}
            lines = encode([{"delete": address}] if document is None else [{"index": address}, document])
            batch[index, id_] = lines
            if (size := size + len(lines)) >= _BULK_BYTES:
                self._bulk(list(batch.values()))
                batch, size = {}, 0
        if batch:
            self._bulk(list(batch.values()))

    def delete(self, indexes: Iterable[str], query: Json) -> None:
        """Deletes what matches among the documents that have been refreshed."""
        self._before_writing()
        reply = self.request("POST", f"/{','.join(indexes)}/_delete_by_query", {"query": query})
        if reply["failures"] or reply["timed_out"]:
            raise ClusterError.because("did not finish deleting")

    def refresh(self, indexes: Iterable[str]) -> None:
        self.request("POST", f"/{','.join(indexes)}/_refresh")

    def close(self) -> None:
        self._transport.close()

    def _bulk(self, items: list[bytes]) -> None:
        """Sends again, after ever longer waits, what the cluster was too busy to take."""
        # Without `require_alias`, a write to an index that has gone would make one that keeps the text.
        parameters = {
            "require_alias": "true",
            "ignore": _BUSY,
            "filter_path": "items.*.status,items.*.error.type",
        }
        for wait in _BACK_OFF_SECONDS:
            self._before_writing()
            if results := self._send("POST", "/_bulk", b"".join(items), parameters).get("items"):
                outcomes = [outcome for result in results for outcome in result.values()]
                if failed := next((o for o in outcomes if "error" in o and o["status"] not in _BUSY), None):
                    raise _refusal(failed["status"], failed["error"]["type"])
                items = [item for item, outcome in zip(items, outcomes, strict=True) if "error" in outcome]
            if not items:
                return
            time.sleep(wait)
        raise _refusal(_BUSY[0], "writes are still turned away")

    def _send(self, method: str, path: str, body: object, parameters: Mapping[str, object]) -> Json:
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        try:
            reply: Json = self._transport.perform_request(method, path, dict(parameters), data) or {}
        except exceptions.SSLError as error:
            raise ClusterError.because(
                "has a certificate that is not trusted (see BRAIN_SEARCH_CA_FILE)"
            ) from error
        except exceptions.ConnectionTimeout as error:
            raise ClusterError.because("did not answer in time") from error
        except exceptions.ConnectionError as error:
            raise ClusterError.because("cannot be reached") from error
        except exceptions.TransportError as error:  # not chained: its details can quote what was sent
            raise _refusal(error.status_code, error.error) from None
        except exceptions.SerializationError:
            raise ClusterError.because("does not answer as OpenSearch does") from None
        if reply.get("_shards", {}).get("failed"):
            raise ClusterError.because("has shards that failed")
        return reply


def _refusal(status: int | str, kind: str) -> ClusterError:
    if status in (401, 403) and kind != "cluster_block_exception":
        return ClusterError.because(f"refused Brain's user name, password or permissions ({status})")
    if kind == "index_not_found_exception":
        return ClusterError.because("has lost part of the index, which is being built again")
    state = "is busy, short of disk space or missing a node" if status in _BUSY else "refused a request"
    return ClusterError.because(f"{state} ({status}, {kind[:60]})")


def _nodes(settings: Settings) -> list[Json]:
    """The credentials of the first address serve for those that have none."""
    addresses = settings.search_url.get_secret_value().split(",") if settings.search_url else []
    try:
        urls = [urlsplit(address.strip()) for address in addresses]
        ports = [url.port or (443 if url.scheme == "https" else 9200) for url in urls]
    except ValueError:
        raise InvalidError(_WRONG_URL) from None
    nodes = []
    for url, port in zip(urls, ports, strict=True):
        if url.scheme not in ("http", "https") or not url.hostname or url.query or url.fragment:
            raise InvalidError(_WRONG_URL)
        node: Json = {"host": url.hostname, "port": port, "url_prefix": url.path.rstrip("/")}
        if url.scheme == "https":
            node |= {"use_ssl": True, "ssl_context": _trust(settings)}
        if (login := url if url.username else urls[0]).username:
            if url.scheme == "http" and not is_loopback(url.hostname):
                raise InvalidError(
                    "BRAIN_SEARCH_URL has a password, which is only sent over https. Use https://."
                )
            node["http_auth"] = unquote(login.username), unquote(login.password or "")
        nodes.append(node)
    return nodes


def _trust(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.search_ca_file)
    except OSError as error:
        raise InvalidError(
            f"BRAIN_SEARCH_CA_FILE cannot be used ({error.strerror}). Give a file of PEM certificates."
        ) from None
