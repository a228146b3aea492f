"""When somebody moved: the fewest changes after which each talker has one seat at a time.

Between two changes, the sound comes from no more seats than there are talkers. The seats in use
are the hidden state of a Markov chain, whose best path is found by the Viterbi algorithm. A long
monologue is no change, as the silent talker's seat stays in the set.
"""

from itertools import combinations, pairwise

import numpy as np

from bss.arrays import Real
from bss.audio.paths import best_cut, best_path
from bss.audio.preprocessing.seats import find_seats

SPARE_SEATS = 4  # beyond the talkers' number, in one search; each part is then searched again

# These are empirical.
PENALTY = 1.0  # for a change, in summed shortfalls of cosine: two to four seconds of speech
SHORTEST = 8  # cells between changes: 4 s, which a fit needs


def find_changes(signatures: Real, n_talkers: int, most: int) -> list[int]:
    """Return the cells at which new stretches start, `most` at most."""
    shortest = max(SHORTEST, len(signatures) // (most + 1))
    edges = [0, *_split(signatures, n_talkers, shortest), len(signatures)]
    # A search with many changes in view blurs their seats, so each is confirmed on its own.
    kept = [0]
    for edge, stop in pairwise(edges[1:]):
        if found := _search(signatures[kept[-1] : stop], n_talkers, shortest):
            kept.append(kept[-1] + min(found, key=lambda cell: abs(kept[-1] + cell - edge)))
    return kept[1:]


def _split(signatures: Real, n_talkers: int, shortest: int) -> list[int]:
    found = _search(signatures, n_talkers, shortest)
    if not found:
        return []
    within = [
        start + cell
        for start, stop in pairwise([0, *found, len(signatures)])
        for cell in _split(signatures[start:stop], n_talkers, shortest)
    ]
    return sorted(found + within)


def _search(signatures: Real, n_talkers: int, shortest: int) -> list[int]:
    if len(signatures) < 2 * shortest:
        return []
    seats = find_seats(signatures, n_talkers + SPARE_SEATS)
    if len(seats.signatures) <= n_talkers:
        return []
    states = np.array(list(combinations(range(len(seats.signatures)), n_talkers)))
    costs = seats.shortfalls(seats.cosines)
    path = best_path(costs[:, states].min(axis=2), PENALTY)
    found = [0]
    for start, edge, stop in _triples([0, *np.flatnonzero(np.diff(path)) + 1, len(path)]):
        before, after = (costs[start:stop, states[path[at]]].min(axis=1) for at in (start, edge))
        cell = start + best_cut(before, after, PENALTY / 20)
        if cell - found[-1] >= shortest and len(path) - cell >= shortest:
            found.append(cell)
    return found[1:]


def _triples(edges: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(edges, edges[1:], edges[2:], strict=False))
