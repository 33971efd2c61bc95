"""Places and vectors as binary doc values, which come back with each hit although no source is kept."""

import struct
from base64 import b64decode
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import astuple

from brain_server.search.cluster.connection import Json
from brain_server.search.embedding import Vectors
from brain_server.search.places import Place

_PLACE = struct.Struct("<qiiiq?")


def returning(*fields: str) -> Json:
    """The part of a search that asks for these doc values and nothing else."""
    return {"docvalue_fields": fields, "stored_fields": "_none_", "track_total_hits": False}


def packed(place: Place) -> bytes:
    return _PLACE.pack(*astuple(place))


def bytes_of(hit: Json, field: str) -> bytes:
    return b64decode(hit["fields"][field][0] + "==")  # it may come without its padding


def place_of(hit: Json) -> Place:
    return Place(*_PLACE.unpack(bytes_of(hit, "place")))


def cosines_of(codes: Collection[bytes], query: Vectors) -> Sequence[float]:
    vectors = np.frombuffer(b"".join(codes), np.int8).reshape(len(codes), len(query)).astype(np.float32)
    cosines: list[float] = (np.einsum("ij,j->i", vectors, query) / np.linalg.norm(vectors, axis=1)).tolist()
    return cosines
