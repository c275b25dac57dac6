"""Plain kernels of many shapes, each with numpy's way to compute its array `out`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import polyloom as lp

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Case:
    """`arrays` lists the inputs as `name:extent,extent`. One named `bins` holds indices."""

    sizes: dict[str, int]
    dtype: type
    arrays: str
    domains: str
    statements: str
    reference: Callable[..., Any]

    def inputs(self, sizes: dict[str, int]) -> Arrays:
        rng = np.random.default_rng(0)
        arrays = {}
        for name, extents in (entry.split(":") for entry in self.arrays.split()):
            shape = [
                sum(sizes[term] if term in sizes else int(term) for term in extent.split("+"))
                for extent in extents.split(",")
            ]
            if name == "bins":
                arrays[name] = rng.integers(256, size=shape, dtype=np.int32)
            else:
                scale = 100 if np.issubdtype(self.dtype, np.integer) else 1
                arrays[name] = (scale * rng.random(shape, np.float32)).astype(self.dtype)
        return arrays

    def kernel(self, inputs: Arrays) -> lp.TranslationUnit:
        declared = [lp.GlobalArg("out", self.dtype, shape=256)] if "bins" in inputs else []
        knl = lp.make_kernel(
            self.domains.split(";"),
            self.statements,
            [*declared, ...],
            target=lp.ExecutableCTarget(),
            seq_dependencies=True,
        )
        return lp.add_and_infer_dtypes(knl, {name: array.dtype for name, array in inputs.items()})

    def agrees(self, got: np.ndarray, expected: np.ndarray) -> bool:
        tolerance = 1e-4 if self.dtype in (np.float32, np.complex64) else 1e-11
        return bool(np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected))


def _min_plus(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array([(row[:, None] + b).min(axis=0) for row in a])


def _layer_norm(a: np.ndarray, g: np.ndarray) -> np.ndarray:
    centred = a - a.mean(axis=1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5) * g


def _blur(a: np.ndarray) -> np.ndarray:
    rows = (a[:, :-2] + a[:, 1:-1] + a[:, 2:]) / 3
    return (rows[:-2] + rows[1:-1] + rows[2:]) / 3


def _forces(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    dx, dy = x - x[:, None], y - y[:, None]
    weight = 1 / (dx * dx + dy * dy + 1)
    return np.array([(dx * weight).sum(axis=1), (dy * weight).sum(axis=1)])


def _distances(x: np.ndarray, c: np.ndarray) -> np.ndarray:
    return np.array([((x - centre) ** 2).sum(axis=1) for centre in c]).T


def _attention(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    scores = np.exp(q @ k.T / 64)
    return scores @ v / scores.sum(axis=1, keepdims=True)


def _einsum(subscripts: str) -> Callable[..., Any]:
    return lambda **arrays: np.einsum(subscripts, *arrays.values(), optimize=True)


F32, F64 = np.float32, np.float64
SQUARE = "{[i,j]: 0<=i<m and 0<=j<n}"
CUBE = "{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<p}"

# fmt: off
CASES = {
    "weighted_product": Case(
        {"m": 800, "n": 900, "p": 700}, F64, "a:m,p w:p b:p,n", CUBE,
        "out[i,j] = sum(k, a[i,k]*w[k]*b[k,j])", lambda a, w, b: (a * w) @ b),
    "transposed_product": Case(
        {"m": 1024, "n": 1024, "p": 1024}, F32, "a:p,m b:p,n", CUBE,
        "out[i,j] = sum(k, a[k,i]*b[k,j])", lambda a, b: a.T @ b),
    "product_in_place": Case(
        {"m": 600, "n": 700, "p": 800}, F64, "a:m,p b:p,n", CUBE,
        "for i, k, j\n out[i,j] = out[i,j] + a[i,k]*b[k,j]\n end", lambda a, b: a @ b),
    "deep_product": Case(
        {"m": 256, "n": 256, "p": 20000}, F32, "a:m,p b:p,n", CUBE,
        "out[i,j] = sum(k, a[i,k]*b[k,j])", lambda a, b: a @ b),
    "shallow_product": Case(
        {"m": 3000, "n": 3000, "p": 16}, F32, "a:m,p b:p,n", CUBE,
        "out[i,j] = sum(k, a[i,k]*b[k,j])", lambda a, b: a @ b),
    "gram": Case(
        {"n": 24, "p": 400000}, F64, "a:p,n", "{[i,j,k]: 0<=i,j<n and 0<=k<p}",
        "out[i,j] = sum(k, a[k,i]*a[k,j])", lambda a: a.T @ a),
    "min_plus": Case(
        {"m": 512, "n": 512, "p": 512}, F32, "a:m,p b:p,n", CUBE,
        "out[i,j] = reduce(min, k, a[i,k] + b[k,j])", _min_plus),
    "integer_product": Case(
        {"m": 400, "n": 400, "p": 400}, np.int32, "a:m,p b:p,n", CUBE,
        "out[i,j] = sum(k, a[i,k]*b[k,j])", lambda a, b: np.matmul(a, b, dtype=np.int64)),
    "complex_product": Case(
        {"m": 400, "n": 400, "p": 400}, np.complex64, "a:m,p b:p,n", CUBE,
        "out[i,j] = sum(k, a[i,k]*b[k,j])", lambda a, b: a @ b),
    "triangular_product": Case(
        {"n": 1000}, F64, "a:n,n b:n,n", "{[i,j,k]: 0<=k<=i<n and 0<=j<n}",
        "out[i,j] = sum(k, a[i,k]*b[k,j])", lambda a, b: np.tril(a) @ b),
    "contraction": Case(
        {"n": 28}, F64, "x:n,n,n,n y:n,n,n,n", "{[a,b,c,d,e,f]: 0<=a,b,c,d,e,f<n}",
        "out[a,b,c,d] = sum((e,f), x[a,e,b,f]*y[d,f,c,e])", _einsum("aebf,dfce->abcd")),
    "khatri_rao": Case(
        {"n": 200, "r": 32}, F64, "t:n,n,n b:n,r c:n,r", "{[i,j,k,l]: 0<=i,k,l<n and 0<=j<r}",
        "out[i,j] = sum((k,l), t[i,k,l]*b[k,j]*c[l,j])", _einsum("ikl,kj,lj->ij")),
    "tiny_products": Case(
        {"n": 300000}, F64, "a:n,5,5 b:n,5,5", "{[e,i,j,k]: 0<=e<n and 0<=i,j,k<5}",
        "out[e,i,j] = sum(k, a[e,i,k]*b[e,k,j])", lambda a, b: a @ b),
    "small_products": Case(
        {"n": 4000, "m": 32}, F32, "a:n,m,m b:n,m,m", "{[e,i,j,k]: 0<=e<n and 0<=i,j,k<m}",
        "out[e,i,j] = sum(k, a[e,i,k]*b[e,j,k])", lambda a, b: a @ b.transpose(0, 2, 1)),
    "distances": Case(
        {"m": 20000, "n": 100, "p": 20}, F32, "x:m,p c:n,p", CUBE,
        "out[i,j] = sum(k, (x[i,k] - c[j,k])**2)", _distances),
    "attention": Case(
        {"n": 2048}, F32, "q:n,64 k:n,64 v:n,64",
        "{[i,j,d]: 0<=i,j<n and 0<=d<64}; {[r,s]: 0<=r,s<n}; {[x,y,t]: 0<=x,t<n and 0<=y<64}",
        """
        <> score[i,j] = exp(sum(d, q[i,d]*k[j,d])/64)
        <> total[r] = sum(s, score[r,s])
        out[x,y] = sum(t, score[x,t]*v[t,y])/total[x]
        """, _attention),
    "matrix_vector": Case(
        {"m": 5000, "n": 5000}, F32, "a:m,n x:n", SQUARE,
        "out[i] = sum(j, a[i,j]*x[j])", lambda a, x: a @ x),
    "column_sums": Case(
        {"m": 6000, "n": 3000}, F64, "a:m,n", SQUARE,
        "out[j] = sum(i, a[i,j])", lambda a: a.sum(axis=0)),
    "narrow_columns": Case(
        {"m": 2000000, "n": 10}, F32, "a:m,n", SQUARE,
        "out[j] = reduce(max, i, a[i,j])", lambda a: a.max(axis=0)),
    "squared_norm": Case(
        {"m": 4000, "n": 4000}, F64, "a:m,n", SQUARE,
        "out[0] = sum((i,j), a[i,j]**2)", lambda a: np.array([np.vdot(a, a)])),
    "row_argmax": Case(
        {"m": 4000, "n": 4000}, F32, "a:m,n", SQUARE,
        "<> top, out[i] = argmax(j, a[i,j], j)", lambda a: a.argmax(axis=1).astype(np.int32)),
    "layer_norm": Case(
        {"m": 16000, "n": 768}, F32, "a:m,n g:n", "{[i,j,k,l]: 0<=i<m and 0<=j,k,l<n}",
        """
        for i
            <> mean = sum(j, a[i,j])/n
            <> spread = sum(k, (a[i,k] - mean)**2)/n
            out[i,l] = (a[i,l] - mean)/sqrt(spread + 1e-5)*g[l]
        end
        """, _layer_norm),
    "triad": Case(
        {"n": 12000000}, F64, "x:n y:n", "{[i]: 0<=i<n}",
        "out[i] = x[i] + 3*y[i]", lambda x, y: x + 3 * y),
    "gelu": Case(
        {"n": 8000000}, F32, "x:n", "{[i]: 0<=i<n}",
        "out[i] = 0.5*x[i]*(1 + tanh(0.8*(x[i] + 0.045*x[i]**3)))",
        lambda x: 0.5 * x * (1 + np.tanh(0.8 * (x + 0.045 * x * x * x)))),
    "blur": Case(
        {"m": 4000, "n": 4000}, F32, "a:m+2,n+2", SQUARE + "; {[r,s]: 0<=r<m+2 and 0<=s<n}",
        """
        <> rows[r,s] = (a[r,s] + a[r,s+1] + a[r,s+2])/3
        out[i,j] = (rows[i,j] + rows[i+1,j] + rows[i+2,j])/3
        """, _blur),
    "filter": Case(
        {"n": 4000000}, F32, "x:n+62 w:63", "{[i,k]: 0<=i<n and 0<=k<63}",
        "out[i] = sum(k, x[i+k]*w[k])", lambda x, w: np.correlate(x, w)),
    "window_maximum": Case(
        {"m": 1500, "n": 1500}, F32, "a:m+4,n+4", "{[i,j,r,s]: 0<=i<m and 0<=j<n and 0<=r,s<5}",
        "out[i,j] = reduce(max, (r,s), a[i+r,j+s])",
        lambda a: sliding_window_view(sliding_window_view(a, 5, 0).max(-1), 5, 1).max(-1)),
    "permutation": Case(
        {"m": 250, "n": 260, "p": 270}, F64, "a:p,m,n", CUBE,
        "out[i,j,k] = a[k,i,j]", lambda a: np.ascontiguousarray(a.transpose(1, 2, 0))),
    "forces": Case(
        {"n": 3000}, F64, "x:n y:n", "{[i,j]: 0<=i,j<n}",
        """
        for i
            <float64> fx = 0
            <float64> fy = 0
            for j
                <> dx = x[j] - x[i]
                <> dy = y[j] - y[i]
                <> weight = 1/(dx*dx + dy*dy + 1)
                fx = fx + dx*weight
                fy = fy + dy*weight
            end
            out[0,i] = fx
            out[1,i] = fy
        end
        """, _forces),
    "running_sums": Case(
        {"m": 3000, "n": 4000}, F64, "a:m,n", SQUARE,
        """
        for i
            <float64> total = 0
            for j
                total = total + a[i,j]
                out[i,j] = total
            end
        end
        """, lambda a: a.cumsum(axis=1)),
    "histogram": Case(
        {"n": 10000000}, F64, "bins:n w:n", "{[i]: 0<=i<n}",
        "out[bins[i]] = out[bins[i]] + w[i]", lambda bins, w: np.bincount(bins, w, 256)),
}
# fmt: on
