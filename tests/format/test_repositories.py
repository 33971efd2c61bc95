import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError
from brain_sync.format.paths import same_file
from brain_sync.format.repositories import Scope, repository_name


@pytest.mark.parametrize(
    "spelling",
    [
        "github.com/acme/api",
        "https://GitHub.com/Acme/API.git/",
        "https://user:p@ss@github.com:8443/acme/api",
        "git@github.com:acme/api.git",
        "github.com:/acme/api",
        "ssh://git@github.com:22/acme/api.git",
        "ssh://git@ssh.github.com:443/acme/api",
        "git+ssh://git@github.com/acme/api",
        " git://github.com//acme/api?ref=main\n",
    ],
)
def test_every_spelling_of_an_origin_gives_one_name(spelling):
    assert repository_name(spelling) == "github.com/acme/api"


@pytest.mark.parametrize(
    ("repository", "page"),
    [
        ("github.com/acme/api", "/pull/12/files#diff-1"),
        ("github.com/acme/api", "/blob/main/app/(shop)/[id].tsx#L4"),
        ("github.com/acme/api", "/compare/main...ana:fix"),
        ("github.com/acme/api", "/actions"),
        ("github.com/acme/tree", "/tree/main"),
        ("gitlab.com/acme/shop/api", "/-/merge_requests/12"),
        ("gitlab.example.com/acme/shop/api", "/blob/main/README.md"),
        ("gitlab.example.com/acme/shop/issues", ""),
        ("bitbucket.org/acme/api", "/src/main/README.md"),
        ("dev.azure.com/acme/shop/_git/api", "/pullrequest/12"),
        ("acme.visualstudio.com/shop/_git/api", "?path=/README.md"),
        ("git.example.com/acme/api", "/pulls/12"),
        ("git.example.com/acme/api", "/src/branch/main/README.md"),
        ("acme.googlesource.com/api", "/+/refs/heads/main"),
    ],
)
def test_a_link_to_a_page_gives_its_repository(repository, page):
    assert repository_name(f"https://{repository}{page}") == repository_name(repository + page) == repository


def test_a_bitbucket_server_page_gives_the_address_that_is_cloned():
    page = "https://git.example.com/projects/SHOP/repos/api/pull-requests/12/overview"
    assert repository_name(page) == repository_name("https://git.example.com/scm/shop/api.git")


@pytest.mark.parametrize(
    "spelling",
    [
        "api",
        "/srv/git/api.git",
        "../api",
        "file:///srv/api",
        r"C:\src\api",
        "https://host",
        "a.com/x/../y",
        "",
    ],
)
def test_paths_and_bare_words_are_no_repository(spelling):
    assert repository_name(spelling) is None


@given(st.text() | st.from_regex(r"(https://|git@)?[a-z.]{2,6}[:/][A-Za-z/._% -]{1,20}", fullmatch=True))
def test_a_name_is_its_own_name(text):
    name = repository_name(text)
    assert name is None or repository_name(name) == name


def test_a_wildcard_covers_one_organization_and_not_its_namesakes():
    scope = Scope.of(["https://GitLab.example.com/acme/*"])
    assert "gitlab.example.com/acme/team/api" in scope
    assert "gitlab.example.com/acme-evil/api" not in scope


@pytest.mark.parametrize(
    "pattern", ["*", "github.com/*", "github.com/acme/a*", "github.com/acme/box/*", "api"]
)
def test_a_scope_cannot_be_everything_by_accident(pattern):
    with pytest.raises(InvalidError, match="Write it like"):
        Scope.of([pattern])


def test_renames_chain_and_may_not_circle():
    aliases = Aliases({"a": "b", "b": "c"})
    assert (aliases.current("a"), sorted(aliases.spellings("b"))) == ("c", ["a", "b", "c"])
    with pytest.raises(InvalidError, match="circle"):
        Aliases({"a": "b", "b": "a"})


def test_files_match_by_whole_segments_from_the_end():
    assert same_file("./cart/utils.ts", r"C:\src\Shop\cart\utils.ts")
    assert not same_file("cart/utils.ts", "src/minicart/utils.ts")
    assert not same_file("", "utils.ts")
