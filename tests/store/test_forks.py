from brain_server.store.forgetting import Identity
from brain_sync.format.sessions import FileRef
from tests.support.sessions import START, put

ANA, BEN = "ana@example.com", "ben@example.com"
ORIGINAL = ["Draft the okapi list", "Here is the okapi list.", "Shorten it", "Done."]


def keyed(texts, first_key=1, at=START):
    return [
        (("user", "assistant")[n % 2], text, {"key": first_key + n, "at": at + n})
        for n, text in enumerate(texts)
    ]


def held(store, uuid, owner=ANA):
    session = store.sessions.find(uuid, owner)
    files = [touch.path for touch in store.sessions.files(session.id)]
    return session.title, [entry.text for entry in store.sessions.stream(session)], files


def forget_the_original(store):
    put(store, "original", keyed(ORIGINAL), title="Okapi")
    store.forgetting.forget([Identity(ANA, "claude", "original")])
    assert store.forgetting.purge()


def test_a_later_fork_arrives_without_the_forgotten_entries_title_or_files(store):
    forget_the_original(store)
    assert put(store, "fork", keyed(ORIGINAL)).forgotten == 1
    reworded = ["Draft the okapi list, says a newer reader", *ORIGINAL[1:]]
    files = [FileRef("okapi.md", True, 2), FileRef("footer.css", True, 6)]
    for replace in (False, False, True):
        put(
            store,
            "fork",
            keyed([*reworded, "Fix the footer", "Done."]),
            title="Okapi",
            files=files,
            replace=replace,
        )
        assert held(store, "fork") == ("Fix the footer", ["Fix the footer", "Done."], ["footer.css"])
    put(store, "fork", keyed(["A later slice"], 7, START + 6), title="The okapi list")
    assert held(store, "fork")[0] == "Fix the footer"


def test_a_fork_that_gives_its_copies_new_times_and_ids_loses_them_too(store):
    forget_the_original(store)
    own = ["Fix the footer", "It is fixed.", "Shorten it", "Done."]
    put(store, "fork", keyed([*ORIGINAL, *own], 100, START + 100), at=START + 100, forked_from="original")
    put(store, "fork", keyed(["Shorten it"], 200, START + 200), forked_from="original")
    assert held(store, "fork")[1] == [*own, "Shorten it"]


def test_other_sessions_lose_nothing(store):
    put(store, "earlier fork", keyed(ORIGINAL[:2]))
    forget_the_original(store)
    put(store, "earlier fork", keyed(ORIGINAL[:2]), replace=True)
    put(store, "same words", keyed(ORIGINAL, 100), title="Okapi")
    put(store, "same moments", keyed(["Another", "task"]))
    put(store, "his", keyed(ORIGINAL), owner=BEN)
    assert held(store, "earlier fork")[1] == ORIGINAL[:2]
    assert held(store, "same words")[:2] == ("Okapi", ORIGINAL)
    assert held(store, "same moments")[1] == ["Another", "task"]
    assert held(store, "his", BEN)[1] == ORIGINAL
