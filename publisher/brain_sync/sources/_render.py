"""Turning tool calls and results into plain text, which is what redaction and search need."""

import re
from collections.abc import Iterator

from brain_sync.sources._json import unpacked
from brain_sync.sources._values import Record, blocks, string

_MAX_DEPTH = 32
_TEXT_BLOCKS = frozenset({"text", "Text", "input_text", "inputText", "output_text"})
_MEDIA_BLOCKS = {
    **dict.fromkeys(("image", "input_image", "inputImage", "image_url", "localImage"), "[image]"),
    **dict.fromkeys(("document", "input_file"), "[document]"),
    **dict.fromkeys(("audio", "input_audio"), "[audio]"),
}
_PAYLOAD_KEYS = frozenset({"source", "data", "image", "image_url", "imageUrl", "file_data"})
_SEALED_KEYS = ("encrypted_content", "encryptedContent", "EncryptionKey")
_BINARY_KEY = re.compile(r"(?i)(?:data|base64|blob|bytes|image|screenshot|signature)\Z")
_BINARY = re.compile(r"[A-Za-z0-9+/=_-]{100,}")
_CIPHERTEXT = re.compile(r"gAAAAA[\w=-]{10,}")
# Sought from the quote that closes it, since a pattern that starts with one character is far quicker.
_PAYLOAD_WORDS = ("data", "base64", "blob", "bytes", "image", "screenshot", "signature", "content", "key")
_AFTER_A_PAYLOAD_WORD = "|".join(f'(?<={word}")' for word in _PAYLOAD_WORDS)
_PAYLOAD_KEY = re.compile(rf'"(?=\s{{0,20}}:)(?i:{_AFTER_A_PAYLOAD_WORD})')


def call_text(name: str, arguments: object) -> str:
    """The tool's name, then a `key: value` line for each argument."""
    return f"{name}\n{plain(unpacked(arguments))}".rstrip("\n")


def result_text(content: object) -> str:
    """A tool's output, saved as a string, a list of content blocks or any other JSON."""
    value = _decoded(content)
    if isinstance(value, str) and value is content:
        return _scalar("", value)
    if isinstance(value, list) and all(isinstance(item, str) or string(item, "type") for item in value):
        return "\n".join(filter(None, map(_result_block, blocks(value))))
    return plain(value)


def block_text(block: Record) -> str:
    """The words of a text block. Any other block has none."""
    return string(block, "text") if string(block, "type") in _TEXT_BLOCKS else ""


def placeholder(block: Record) -> str:
    """What stands in for a block of media, such as `[image]`."""
    return _MEDIA_BLOCKS.get(string(block, "type"), "")


def message_text(content: object) -> str:
    """The words of a message, then a placeholder for each attachment."""
    if isinstance(content, str):
        return content
    parts = blocks(content)
    return "\n".join(filter(None, [*map(block_text, parts), *map(placeholder, parts)]))


def plain(value: object) -> str:
    return "\n".join(_lines("", value, 0))


def _result_block(block: Record) -> str:
    if string(block, "type") in _TEXT_BLOCKS:
        return plain(block_text(block))
    return placeholder(block) or plain(block)


def _decoded(value: object) -> object:
    """JSON with no escapes and no payload already reads as plain text, and stays as it was written."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    return unpacked(value) if "\\" in value or _PAYLOAD_KEY.search(value) else value


def _lines(key: str, value: object, depth: int) -> Iterator[str]:
    value = _decoded(value)
    if value is None or key.endswith(_SEALED_KEYS):
        return
    label = f"{key}: " if key else ""
    if not isinstance(value, dict | list):
        yield label + _scalar(key, value)
    elif depth > _MAX_DEPTH:
        yield label + "[nested too deeply]"
    elif isinstance(value, list):
        for item in value:
            yield from _lines(key, item, depth + 1)
    elif placeholder(value) and not _PAYLOAD_KEYS.isdisjoint(value):
        yield label + placeholder(value)
    elif value.get("type") not in ("redacted_thinking", "redacted-reasoning", "encrypted_content"):
        if key and value:
            yield f"{key}:"
        for name, item in value.items():
            yield from (f"  {line}" if key else line for line in _lines(name, item, depth + 1))


def _scalar(key: str, value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if _CIPHERTEXT.fullmatch(value):
        return "[encrypted]"
    return "[binary]" if _BINARY.fullmatch(value) and _BINARY_KEY.search(key) else value
