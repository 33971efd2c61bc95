"""What the parts of the index have said of each passage that one of them found."""

from dataclasses import dataclass, field

from msgspec import Struct

from brain_server.search.places import Place


class Candidate(Struct, gc=False):
    """One passage, or one piece of tool text. Each score is near 1 for a full match."""

    place: Place
    words: float = 0
    verbatim: float = 0  # how much of the query it holds word for word
    static: float = 0  # closeness by the static model, beyond that of the passages which missed the cut
    means_it: bool = False  # a model puts it closer than chance would
    sentence: float | None = None  # closeness by the sentence encoder, once that has read it
    by_encoder_alone: bool = False  # neither its words nor the static model found it
    # How much closer it is to other sessions' candidates than is typical. Only a second look measures it.
    crowding: float = 0

    @property
    def matches(self) -> bool:
        """Whether it has anything to do with the query."""
        return bool(self.words or self.verbatim or self.means_it or self.by_encoder_alone)

    def is_stronger_than(self, share: float) -> bool:
        """Whether it means much the same as the query, or holds at least this share of its words."""
        return self.means_it or self.words + self.verbatim >= share


@dataclass
class Candidates:
    by_place: dict[Place, Candidate] = field(default_factory=dict)
    chapters: dict[int, float] = field(default_factory=dict)  # by session, the score of its best

    def at(self, place: Place) -> Candidate:
        """The candidate there, which is added if it is new."""
        candidate = self.by_place.get(place)
        if candidate is None:
            candidate = Candidate(place)
            self.by_place[place] = candidate
        return candidate

    def sessions(self) -> set[int]:
        """Those that have a candidate."""
        return {place.session for place in self.by_place}
