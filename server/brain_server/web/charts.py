"""The numbers behind the bar charts. `chart.html` draws them, and lists them in a table."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import NamedTuple, TypeVar

from brain_server.access.audit import percentile
from brain_server.store.audit import Timing
from brain_server.web import clock
from brain_sync.format import times

T = TypeVar("T")


class Bar(NamedTuple):
    label: str
    whole: float
    part: float = 0  # drawn over the whole


@dataclass(frozen=True)
class Chart:
    title: str
    series: tuple[str, ...]  # the names of the whole and, if there is one, the part
    bars: list[Bar]
    is_time: bool = False  # its values are milliseconds

    @property
    def peak(self) -> Bar:
        return max(self.bars, key=lambda bar: bar.whole)

    @property
    def ceiling(self) -> int:
        """The round number at the top of the scale. Half of it is whole too."""
        most = max(self.peak.whole, 2)
        unit: int = 10 ** math.floor(math.log10(most))
        return next(unit * step for step in (1, 2, 4, 6, 8, 10) if unit * step >= most)


@dataclass(frozen=True)
class Window:
    """`steps` equal spans of time, the last of which holds the moment `until`."""

    until: int
    step: int
    steps: int
    zone: tzinfo = UTC  # on whose clock they begin

    @property
    def since(self) -> int:
        ahead = clock.offset(self.until, self.zone)
        return ((self.until + ahead) // self.step - self.steps + 1) * self.step - ahead

    @property
    def unit(self) -> str:
        hours = self.step // times.HOUR
        return {1: "hour", 24: "day", 168: "week"}.get(hours, f"{hours} hours")

    def split(self, items: Iterable[T], at: Callable[[T], int]) -> list[tuple[str, list[T]]]:
        """Each step's label, and the items that fall in it."""
        since = self.since
        groups: list[list[T]] = [[] for _ in range(self.steps)]
        for item in items:
            step = (at(item) - since) // self.step
            if 0 <= step < self.steps:
                groups[step].append(item)
        pattern = "{0.day} {0:%b}" if self.step >= times.DAY else "{0.day} {0:%b %H:%M}"
        first = since + clock.offset(self.until, self.zone)
        starts = (times.to_datetime(first + step * self.step) for step in range(self.steps))
        return [(pattern.format(start), group) for start, group in zip(starts, groups, strict=True)]


class Load(NamedTuple):
    requests: int
    failures: int
    p50_ms: float
    p95_ms: float

    @classmethod
    def of(cls, timings: Sequence[Timing]) -> "Load":
        durations = sorted(timing.duration_ms for timing in timings) or [0]
        failures = sum(timing.outcome != "ok" for timing in timings)
        return cls(len(timings), failures, percentile(durations, 0.5), percentile(durations, 0.95))


def activity(moments: Sequence[int], zone: tzinfo) -> Chart:
    """Up to the last of them: by day if they span a few weeks, and otherwise by week, for a year at most."""
    days = (max(moments) - min(moments)) // times.DAY + 2
    if days <= 60:
        window = Window(max(moments), times.DAY, max(days, 14), zone)
    else:
        window = Window(max(moments), 7 * times.DAY, min(days // 7 + 2, 52), zone)
    bars = [Bar(label, len(group)) for label, group in window.split(moments, lambda moment: moment)]
    return Chart(f"Sessions per {window.unit}", ("Sessions",), bars)


def volume_and_latency(timings: Iterable[Timing], window: Window) -> tuple[Chart, Chart]:
    loads = [(label, Load.of(group)) for label, group in window.split(timings, lambda timing: timing.at)]
    volume = [Bar(label, load.requests, load.failures) for label, load in loads]
    latency = [Bar(label, load.p95_ms, load.p50_ms) for label, load in loads]
    return (
        Chart(f"Requests per {window.unit}", ("Requests", "Failed or refused"), volume),
        Chart("Latency", ("95th percentile", "Median"), latency, is_time=True),
    )
