"""Just enough of the protobuf wire format to pick out fields by number."""

# Wire types
_VARINT = 0
_WITH_LENGTH = 2
_FIXED_WIDTHS = {1: 8, 5: 4}


class Proto:
    """A message's fields, as far as they could be read. A missing field is empty."""

    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[int | bytes]] = {}
        try:
            self._parse(data)
            self.is_whole = True
        except (IndexError, KeyError):
            self.is_whole = False

    def repeated(self, number: int) -> list[bytes]:
        return [value for value in self.fields.get(number, ()) if isinstance(value, bytes)]

    def data(self, number: int) -> bytes:
        return next(reversed(self.repeated(number)), b"")

    def text(self, number: int) -> str:
        return self.data(number).decode(errors="replace")

    def child(self, number: int) -> "Proto":
        return Proto(self.data(number))

    def integer(self, number: int) -> int:
        return next((value for value in self.fields.get(number, ()) if isinstance(value, int)), 0)

    def _parse(self, data: bytes) -> None:
        position = 0
        while position < len(data):
            tag, position = _varint(data, position)
            number, wire_type = divmod(tag, 8)
            value, position = _value(data, position, wire_type)
            self.fields.setdefault(number, []).append(value)


def _value(data: bytes, start: int, wire_type: int) -> tuple[int | bytes, int]:
    """A field's value, and where it ends."""
    if wire_type == _VARINT:
        return _varint(data, start)
    if wire_type == _WITH_LENGTH:
        size, start = _varint(data, start)
    else:
        size = _FIXED_WIDTHS[wire_type]
    end = start + size
    if end > len(data):
        raise IndexError(end)
    return data[start:end], end


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[start + index] & 0x7F) << 7 * index
        if data[start + index] < 0x80:
            return value, start + index + 1
    raise IndexError(start)
