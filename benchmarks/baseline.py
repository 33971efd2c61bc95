"""The yardstick for speed: one thread of plain SQLite FTS5, with no redaction, storage, vectors or HTTP."""

import json
import re
import sqlite3
import time

STOPWORDS = set(
    "a an and are as at be by did do for from if in is it not of on or that the this to we why with".split()  # noqa: SIM905
)


def index(home, path):
    """Returns the seconds that it took, and a search function."""
    start = time.perf_counter()
    db = sqlite3.connect(path)
    for table in ("prose", "tools"):
        db.execute(f"CREATE VIRTUAL TABLE {table} USING fts5(text, content='', tokenize='porter unicode61')")
    for file in home.glob(".claude/projects/*/*.jsonl"):
        for line in file.read_bytes().splitlines():
            content = json.loads(line)["message"]["content"]
            block = {"text": content} if isinstance(content, str) else content[0]
            text = block.get("text") or block.get("content") or json.dumps(block.get("input"))
            db.execute(f"INSERT INTO {'prose' if 'text' in block else 'tools'}(text) VALUES (?)", [text])
    db.commit()

    def search(query):
        words = re.findall(r"\w+", query.lower())
        terms = (
            [" ".join(words)] if query.startswith('"') else [w for w in words if w not in STOPWORDS] or words
        )
        match = " OR ".join(f'"{term}"' for term in terms)
        db.execute("SELECT rowid FROM prose WHERE prose MATCH ? ORDER BY rank LIMIT 100", [match]).fetchall()

    return time.perf_counter() - start, search
