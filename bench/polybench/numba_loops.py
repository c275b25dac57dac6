"""The cases as Numba's parallel loops. Like Polyloom, Numba may reorder sums and fuse products."""

import numpy as np
from numba import njit, prange

Array = np.ndarray
serial = njit(fastmath={"reassoc", "contract"}, cache=True)
parallel = njit(fastmath={"reassoc", "contract"}, cache=True, parallel=True)


@parallel
def _add_product(c: Array, scale: float, a: Array, b: Array, old: float) -> None:
    for i in prange(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] *= old
        for k in range(b.shape[0]):
            for j in range(c.shape[1]):
                c[i, j] += scale * a[i, k] * b[k, j]


@parallel
def _add_rows(y: Array, scale: float, a: Array, x: Array) -> None:
    for i in prange(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j] * x[j]
        y[i] += scale * total


@parallel
def _add_columns(y: Array, scale: float, a: Array, x: Array) -> None:
    for j in prange(a.shape[1]):
        total = 0.0
        for i in range(a.shape[0]):
            total += a[i, j] * x[i]
        y[j] += scale * total


def gemm(a: Array, b: Array, c: Array) -> None:
    _add_product(c, 1.5, a, b, 1.2)


def mm2(a: Array, b: Array, c: Array, d: Array, ab: Array) -> None:
    _add_product(ab, 1.5, a, b, 0.0)
    _add_product(d, 1.0, ab, c, 1.2)


def mm3(a: Array, b: Array, c: Array, d: Array, g: Array, ab: Array, cd: Array) -> None:
    _add_product(ab, 1.0, a, b, 0.0)
    _add_product(cd, 1.0, c, d, 0.0)
    _add_product(g, 1.0, ab, cd, 0.0)


def atax(a: Array, x: Array, y: Array, ax: Array) -> None:
    ax[:] = y[:] = 0
    _add_rows(ax, 1.0, a, x)
    _add_columns(y, 1.0, a, ax)


def bicg(a: Array, x: Array, y: Array, ax: Array, ya: Array) -> None:
    ax[:] = ya[:] = 0
    _add_rows(ax, 1.0, a, x)
    _add_columns(ya, 1.0, a, y)


def mvt(a: Array, u: Array, v: Array, x: Array, y: Array) -> None:
    _add_rows(x, 1.0, a, u)
    _add_columns(y, 1.0, a, v)


def gesummv(a: Array, b: Array, x: Array, y: Array) -> None:
    y[:] = 0
    _add_rows(y, 1.5, a, x)
    _add_rows(y, 1.2, b, x)


@parallel
def _add_rank_two(a: Array, u1: Array, v1: Array, u2: Array, v2: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += u1[i] * v1[j] + u2[i] * v2[j]


def gemver(a: Array, *vectors: Array) -> None:
    u1, v1, u2, v2, y, z, x, w = vectors
    _add_rank_two(a, u1, v1, u2, v2)
    _add_columns(x, 1.2, a, y)
    x += z
    _add_rows(w, 1.5, a, x)


@parallel
def doitgen(a: Array, c: Array, shared_row: Array) -> None:
    for r in prange(a.shape[0]):
        row = np.empty_like(shared_row)
        for q in range(a.shape[1]):
            row[:] = 0
            for s in range(len(row)):
                for i in range(len(row)):
                    row[i] += a[r, q, s] * c[s, i]
            a[r, q] = row


@parallel
def syrk(a: Array, c: Array) -> None:
    for i in prange(len(c)):
        for j in range(i + 1):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * a[j, k]
            c[i, j] = 1.2 * c[i, j] + 1.5 * total


@parallel
def syr2k(a: Array, b: Array, c: Array) -> None:
    for i in prange(len(c)):
        for j in range(i + 1):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[j, k] * b[i, k] + b[j, k] * a[i, k]
            c[i, j] = 1.2 * c[i, j] + 1.5 * total


@parallel
def trmm(a: Array, b: Array) -> None:
    for j in prange(b.shape[1]):
        for i in range(len(a)):
            total = b[i, j]
            for k in range(i + 1, len(a)):
                total += a[k, i] * b[k, j]
            b[i, j] = 1.5 * total


@parallel
def covariance(data: Array, cov: Array, mean: Array) -> None:
    n, m = data.shape
    for j in prange(m):
        mean[j] = data[:, j].sum() / n
    for k in prange(n):
        for j in range(m):
            data[k, j] -= mean[j]
    for i in prange(m):
        for j in range(i, m):
            total = 0.0
            for k in range(n):
                total += data[k, i] * data[k, j]
            cov[i, j] = cov[j, i] = total / (n - 1)


@parallel
def _jacobi_sweep(b: Array, a: Array) -> None:
    for i in prange(1, len(a) - 1):
        for j in range(1, len(a) - 1):
            b[i, j] = 0.2 * (a[i, j] + a[i, j - 1] + a[i, j + 1] + a[i + 1, j] + a[i - 1, j])


def jacobi_2d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        _jacobi_sweep(b, a)
        _jacobi_sweep(a, b)


@parallel
def _heat_sweep(b: Array, a: Array) -> None:
    for i in prange(1, len(a) - 1):
        for j in range(1, len(a) - 1):
            for k in range(1, len(a) - 1):
                b[i, j, k] = (
                    0.125 * (a[i + 1, j, k] - 2 * a[i, j, k] + a[i - 1, j, k])
                    + 0.125 * (a[i, j + 1, k] - 2 * a[i, j, k] + a[i, j - 1, k])
                    + 0.125 * (a[i, j, k + 1] - 2 * a[i, j, k] + a[i, j, k - 1])
                    + a[i, j, k]
                )


def heat_3d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        _heat_sweep(b, a)
        _heat_sweep(a, b)


@parallel
def fdtd_2d(ex: Array, ey: Array, hz: Array, source: Array, steps: int) -> None:
    m, n = hz.shape
    for t in range(steps):
        for j in range(n):
            ey[0, j] = source[t]
        for i in prange(1, m):
            for j in range(n):
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        for i in prange(m):
            for j in range(1, n):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])
        for i in prange(m - 1):
            for j in range(n - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])


@serial
def seidel_2d(a: Array, steps: int) -> None:
    for _ in range(steps):
        for i in range(1, len(a) - 1):
            for j in range(1, len(a) - 1):
                above = a[i - 1, j - 1] + a[i - 1, j] + a[i - 1, j + 1]
                below = a[i + 1, j - 1] + a[i + 1, j] + a[i + 1, j + 1]
                a[i, j] = (above + a[i, j - 1] + a[i, j] + a[i, j + 1] + below) / 9


@serial
def trisolv(a: Array, b: Array, x: Array) -> None:
    for i in range(len(a)):
        total = 0.0
        for j in range(i):
            total += a[i, j] * x[j]
        x[i] = (b[i] - total) / a[i, i]


@parallel
def lu(a: Array) -> None:
    for k in range(len(a)):
        for i in prange(k + 1, len(a)):
            factor = a[i, k] / a[k, k]
            a[i, k] = factor
            for j in range(k + 1, len(a)):
                a[i, j] -= factor * a[k, j]


@parallel
def floyd_warshall(a: Array) -> None:
    """Row k is written while others read it, but keeps its values, as no length is negative."""
    for k in range(len(a)):
        for i in prange(len(a)):
            for j in range(len(a)):
                a[i, j] = min(a[i, j], a[i, k] + a[k, j])
