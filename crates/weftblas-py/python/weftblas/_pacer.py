"""Staggering threads that share a device."""

import threading
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._dtypes import positive


@dataclass(frozen=True)
class PacerStatistics:
    """The finished rounds of all threads. Times are seconds, and `rate` is work a second."""

    rounds: int
    rate: float
    mean_round: float
    mean_delay: float
    p50: float
    p99: float
    lanes: int
    stagger: float
    settled: bool


class _Lane(threading.local):
    """A thread's place in a pacer, which it leaves when it ends."""

    def __init__(self) -> None:
        self.native: _native.PacerLane | None = None
        self.round: Round | None = None


class Round:
    """One thread's upload, work and download, from `Pacer.round`."""

    def __init__(self, pacer: "Pacer", work: float) -> None:
        self._pacer, self._work = pacer, positive("work", work)

    def __enter__(self) -> "Round":  # noqa: PYI034
        lane = self._pacer._lane
        if lane.round is not None:
            raise RuntimeError("this thread is already in a round of this pacer")
        lane.native = lane.native or self._pacer._native.join()
        lane.native.begin()
        lane.round = self
        return self

    def phase(self, phase: int) -> None:
        """Finishes this thread's work, and waits to be the only thread in the numbered `phase`."""
        lane = self._pacer._lane
        if lane.round is not self or lane.native is None:
            raise RuntimeError("this thread is not in this round")
        _native.finish_thread()
        lane.native.phase(phase)

    def __exit__(self, failure: object, *_: object) -> None:
        lane, work = self._pacer._lane, None
        assert lane.native is not None
        try:
            if failure is None:
                _native.finish_thread()
                work = self._work
        finally:
            lane.round = None
            lane.native.end(work)


class Pacer:
    """Times the start of each thread's rounds, so that one's transfers overlap another's kernels.

    `with pacer:` is one round of the calling thread; it ends when the thread's device work has.
    `interleave` is "auto", or the percentage of a mean round to leave between two starts.
    """

    def __init__(self, interleave: Literal["auto"] | int = "auto") -> None:
        self._native = _native.Pacer(str(interleave))
        self._lane = _Lane()

    def round(self, work: float = 1.0) -> Round:
        """A round that does this much `work`. Rounds of different sizes must say so."""
        return Round(self, work)

    def __enter__(self) -> Round:
        return self.round().__enter__()

    def __exit__(self, failure: object, *_: object) -> None:
        assert self._lane.round is not None
        self._lane.round.__exit__(failure)

    def pause(self) -> None:
        """Says that this thread will be idle until its next round."""
        if self._lane.native is not None:
            self._lane.native.pause()

    def statistics(self) -> PacerStatistics:
        """The figures since the pacer was made, or since they were reset."""
        figures, lanes, stagger, settled = self._native.statistics()
        return PacerStatistics(*figures, lanes, stagger, settled)

    def reset_statistics(self) -> None:
        """Counts afresh from now. What the pacing has learnt stays."""
        self._native.reset_statistics()
