"""The parts of a message, as Google's API shapes them."""

from brain_sync.sources._values import Record, blocks, mapping, string


def spoken(content: object) -> str:
    """The text of a message's parts, without its thoughts."""
    texts = [string(part, "text") for part in blocks(content) if not part.get("thought")]
    return "\n".join(filter(None, texts))


def placeholder(part: Record) -> str:
    """What stands in for a part that is media, such as `[image]`."""
    data = mapping(part, "inlineData") or mapping(part, "fileData")
    if not data:
        return ""
    kind = string(data, "mimeType").partition("/")[0]
    return f"[{kind}]" if kind in ("image", "audio") else "[document]"
