"""File paths as people and agents spell them, on any operating system."""


def segments(path: str) -> tuple[str, ...]:
    """The path's parts in lower case, with `.` and `..` worked out and either kind of slash."""
    parts: list[str] = []
    for part in path.strip().lower().replace("\\", "/").split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return tuple(parts)


def file_name(path: str) -> str:
    """Cut to what file systems allow, which is also short enough for PostgreSQL to index."""
    return "".join(segments(path)[-1:])[:255]


def same_file(one: str, other: str) -> bool:
    """Whether the shorter path is the end of the longer, in whole segments."""
    shorter, longer = sorted((segments(one), segments(other)), key=len)
    return bool(shorter) and longer[-len(shorter) :] == shorter
