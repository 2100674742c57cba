"""Pivoted Cholesky factors: K ≈ LLᵀ, built from a few of K's columns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from convexreg import memory
from convexreg.gram import Gram
from convexreg.linalg import Array, Indices, product

_PIVOTS_AT_ONCE = 64


class LowRank(NamedTuple):
    factor: Array
    pivots: Indices

    def coefficients(self, w: Array) -> Array:
        """The c for which K·c = L·w, with zeros off the pivots."""
        spread = np.zeros(len(self.factor))
        if len(w):
            corner = self.factor[self.pivots]
            spread[self.pivots] = solve_triangular(corner, w, trans="T", lower=True)
        return spread


def whole_factor(gram: Gram) -> LowRank:
    """A factor that is exact to rounding."""
    memory.require(4 * len(gram) ** 2, len(gram))
    factor, pivots = _factorise(gram.dense, 1e-15 * gram.diagonal.max())
    return LowRank(factor, pivots)


def scaled_root(matrix: Array) -> Array:
    """R with RᵀR = matrix, from its lower triangle, accurate however the columns are scaled."""
    sizes = np.sqrt(matrix.diagonal())
    sizes[sizes == 0] = 1.0
    return _factorise(matrix / sizes / sizes[:, None], 1e-14)[0].T * sizes


def sampled_factor(
    gram: Gram, rank: int, accuracy: float, among: Indices | None = None, draws: int = 1
) -> LowRank:
    """At most `rank` columns; fewer if they leave only `accuracy` of the largest diagonal entry.

    Pivots are drawn, with a fixed seed, in proportion to what is left of the diagonal (Chen,
    Epperly, Tropp and Webber, "Randomly pivoted Cholesky"). With several `draws` for each, those
    that explain the most are kept. `among` picks a principal submatrix.
    """
    rows = np.arange(len(gram)) if among is None else among
    remainder, generator = gram.diagonal[rows], np.random.default_rng(0)
    negligible = accuracy * remainder.max()
    columns, pivots = np.empty((min(rank, len(rows)), len(rows))), rows[:0]
    while len(pivots) < len(columns) and (open_rows := remainder > negligible).any():
        done, chances = columns[: len(pivots)], np.where(open_rows, remainder, 0)
        at_once = _PIVOTS_AT_ONCE if draws == 1 else 2 + len(done) // 8
        count = min(at_once, len(columns) - len(done))
        drawn = np.unique(generator.choice(len(rows), draws * count, p=chances / chances.sum()))
        strip = gram.block(rows[drawn], rows)
        strip -= product(done[:, drawn].T, done)
        if len(drawn) > count:
            best = np.argsort(-np.einsum("ij,ij->i", strip, strip) / remainder[drawn])[:count]
            drawn, strip = drawn[best], strip[best]
        # A pivot far below the largest one left would magnify rounding in every later column.
        corner, kept = _factorise(strip[:, drawn], max(negligible, 1e-4 * remainder.max()))
        remainder[drawn] = strip[:, drawn].diagonal()
        if len(kept):
            new = columns[len(done) : len(done) + len(kept)]
            new[:] = product(lapack.dtrtri(corner[kept], lower=True)[0], strip[kept])
            remainder -= np.einsum("ij,ij->j", new, new)
            pivots = np.concatenate([pivots, drawn[kept]])
            remainder[pivots] = 0
    return LowRank(columns[: len(pivots)].T, pivots)


def _factorise(matrix: Array, negligible: float) -> tuple[Array, Indices]:
    triangle, order, rank, _ = lapack.dpstrf(matrix, tol=negligible, lower=True)
    factor = np.empty((len(matrix), rank))
    factor[order - 1] = np.tril(triangle[:, :rank])
    return factor, (order[:rank] - 1).astype(np.intp)
