"""The publisher splits and shortens its work, so that a large history never meets a limit."""

import random

from brain_sync.format.sessions import MAX_ENTRY_BYTES
from tests.support.servers import WIDGET


def test_a_history_is_split_for_a_server_with_small_limits(strict, ben):
    chance = random.Random(1)

    def prose(words):
        return " ".join("".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(words))

    chats = [
        [f"turn {number}" for number in range(350)],  # over the limit on entries
        [prose(8_000) for _ in range(24)],  # over the limit on bytes, even compressed
        *([f"short chat {number}"] for number in range(120)),
    ]
    expected = {ben.chat(*turns): turns for turns in chats}
    ben.publish(strict)
    caller = strict.caller("ben")
    assert {s["uuid"]: caller.texts(s) for s in caller.sessions(person="ben")} == expected
    assert "Nothing new" in ben.publish(strict).stdout


def test_an_entry_over_1_mib_keeps_its_start_and_end(usual, ana):
    uuid = ana.chat("the start " + "ünïcode filler " * 200_000 + "the end", "an answer")
    ana.publish(usual, "--repository", WIDGET)
    text, answer = usual.caller("ana").texts({"sessionId": uuid})
    assert (text[:9], text[-7:], answer) == ("the start", "the end", "an answer")
    assert MAX_ENTRY_BYTES // 2 < len(text.encode()) <= MAX_ENTRY_BYTES
    assert "[" in text
