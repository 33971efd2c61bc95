import random
import re

from brain_sync.format.bodies import MAX_BODY_BYTES, Body, changed_body, text_of
from brain_sync.format.edits import Edit

PIECES = ["", "a", "\n", "write", "replace", "日本語", "old_string: ", " ", '"']


def test_any_body_is_parsed_as_it_was_joined():
    chance = random.Random(1)

    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(4)))

    for _ in range(500):
        kinds = chance.choices(["replace", "write", "delete"], k=chance.randrange(4))
        body = Body(text(), text(), tuple(Edit(text(), text(), text(), kind) for kind in kinds))
        assert Body.parse(body.encoded().decode()) == body
        assert text_of(body.joined()) == body.text


def test_a_body_without_structure_is_just_its_text():
    assert Body("Hello").joined() == "Hello"


def test_a_pattern_cannot_run_from_one_part_into_the_next():
    body = Body("run key=1", "key=1", (Edit("a.py", "key=1", "key=2", "write"),))
    changed = changed_body(body.joined(), lambda text: re.sub(r"key=\S+|write", "[gone]", text))
    assert Body.parse(changed) == Body("run [gone]", "[gone]", (Edit("a.py", "[gone]", "[gone]", "write"),))


def test_edits_that_are_too_large_keep_their_paths():
    body = Body("Write", edits=(Edit("big.txt", "", "x" * MAX_BODY_BYTES, "write"),))
    assert Body.parse(body.encoded().decode()) == Body("Write", edits=(Edit("big.txt", "", ""),))


def test_fields_that_make_no_edit_are_ignored():
    assert Body.parse("text\0ls\0rename\0a\0b\0c\0write\0cut short") == Body("text", "ls")
