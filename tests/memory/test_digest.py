import pytest

from brain_server.memory.markdown import as_reply
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal

WEB = "github.com/acme/web"


def digest(team, who="cy", **arguments):
    return team.ask(who, "digest", **arguments).markdown


def test_it_tells_all_that_is_open_and_then_what_finished_by_task(team):
    team.checkpoint(
        "ana", "Rebuild the index", next="Backfill March", openQuestions=["Whose quota?"], days_ago=40
    )
    team.checkpoint("ana", "Retire the cache", done=True, days_ago=30)
    team.checkpoint("ben", "Migrate the blog", failed=["Scraping lost the dates"], days_ago=3)
    team.checkpoint("ben", "Migrate the blog", done=True, decisions=["Posts stay in Markdown"], days_ago=2)
    told = digest(team)
    parts = [
        "Still open",
        "40 days ago",
        "Backfill",
        "quota",
        "- Done, ben",
        "Migrate the blog",
        "  - Decision",
        "Scraping lost",
    ]
    assert [told.index(part) for part in parts] == sorted(told.index(part) for part in parts)
    assert told.count("“Migrate the blog”") == 1
    assert "cache" not in told
    assert "cache" in digest(team, since=times.day(times.now() - 31 * times.DAY))


def test_it_rolls_up_repositories_and_narrows_to_a_person(team):
    team.remember("ana", "Fonts are self-hosted.", "decision", project=WEB)
    team.remember("ben", "Refunds settle overnight.")
    team.remember("ben", "Tabs, please.", "preference")
    team.checkpoint("ben", "Import", handoffTo="ana", days_ago=20)
    everything = digest(team, "ben", project="")
    assert all(part in everything for part in (f"In {WEB}", "self-hosted", "Refunds", "handed to ana"))
    assert "Tabs" not in everything
    hers = digest(team, project="", person="ana")
    assert ("self-hosted" in hers, "Import" in hers, "Refunds" in hers) == (True, True, False)


def test_a_heading_names_the_repository_for_all_its_lines(team):
    team.checkpoint("ana", "Host the fonts", project=WEB, done=True, decisions=["Only Latin is shipped"])
    assert digest(team, project="").count(WEB) == 1


def test_outcomes_are_looked_up_only_while_there_is_room_for_them(team):
    for thing in ("fonts", "icons", "videos", "maps", "charts", "avatars"):
        team.checkpoint("ana", f"Host {thing}", state=f"All {thing} are copied", done=True)
    roomy = as_reply(team.call("cy", "digest", budget=1_000), "")
    tight = as_reply(team.call("cy", "digest", budget=180), "")
    assert (roomy.markdown.count("are copied"), Signal.TRUNCATED in roomy.signals) == (6, False)
    assert (tight.markdown.count("“Host"), Signal.TRUNCATED in tight.signals) == (6, True)
    assert 0 < tight.markdown.count("are copied") < 6


def test_a_tag_and_an_anchor_make_a_subscription(team):
    team.remember("ana", "Invoices are numbered by year.", tags=["billing"])
    anchor = team.ask("cy", "digest", tag="billing").anchor
    assert "Nothing has changed" in digest(team, tag="billing", since=anchor)
    team.remember("ana", "Refunds settle overnight.", tags=["#Billing"], days_ago=100)
    team.remember("ana", "Icons are 24 px.", tags=["design"])
    news = digest(team, tag="billing", since=anchor)
    assert ("Refunds" in news, "Invoices" in news, "Icons" in news) == (True, False, False)


def test_a_merge_is_news_however_old_its_checkpoint(team):
    team.checkpoint("ana", "Add the export", branch="export", days_ago=20)
    anchor = team.ask("cy", "digest").anchor
    team.merge("export")
    for told in (digest(team), digest(team, since=anchor)):
        assert "- Merged, ana" in told
        assert "Still open" not in told
    assert "export" not in digest(team, since=team.ask("cy", "digest").anchor)


def test_an_old_conflict_is_still_open(team):
    team.remember("ana", "The upload limit is 25 MB.", days_ago=50)
    team.remember("ben", "The upload limit is 90 MB.", days_ago=50)
    briefing = team.ask("cy", "digest")
    assert all(part in briefing.markdown for part in ("25 MB", "90 MB", "Nothing new"))
    assert briefing.signals == ["conflict"]


@pytest.mark.parametrize("dates", [{"since": "whenever"}, {"since": "2026-03-02", "until": "2026-03-01"}])
def test_bad_dates_are_explained(team, dates):
    with pytest.raises(InvalidError, match="since"):
        digest(team, **dates)
