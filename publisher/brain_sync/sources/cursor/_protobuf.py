"""Just enough of the protobuf wire format to pick out fields by number."""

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
        value: int | bytes
        while position < len(data):
            tag, position = _varint(data, position)
            if tag & 7 == 0:
                value, position = _varint(data, position)
            else:
                size, start = _varint(data, position) if tag & 7 == 2 else (_FIXED_WIDTHS[tag & 7], position)
                value, position = data[start : start + size], start + size
                if position > len(data):
                    raise IndexError(position)
            self.fields.setdefault(tag >> 3, []).append(value)


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[start + index] & 0x7F) << 7 * index
        if data[start + index] < 0x80:
            return value, start + index + 1
    raise IndexError(start)
