"""Plain kernels at sizes that fill a large GPU, each with the same computation in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import polyloom as lp


@dataclass
class Case:
    domain: str
    statements: str
    dtype: type
    sizes: dict[str, int]
    in_torch: Callable[..., Any]
    """Takes the module and the inputs, and returns `out`."""
    operations: Callable[..., float] | None = None
    """Of a kernel that arithmetic bounds, from the sizes."""
    fits_eagerly: bool = True
    """Whether the intermediate arrays of eager PyTorch fit on the device."""

    def kernel(self, target: Any) -> lp.TranslationUnit:
        knl = lp.make_kernel(self.domain, self.statements, target=target)
        inputs = [a.name for a in knl.default_entrypoint.args if a.name not in {"out", *self.sizes}]
        return lp.add_and_infer_dtypes(knl, dict.fromkeys(inputs, self.dtype))

    def shapes(self, knl: lp.TranslationUnit) -> dict[str, tuple[int, ...]]:
        arguments = lp.fix_parameters(knl, **self.sizes).default_entrypoint.args
        return {argument.name: argument.shape for argument in arguments}


def laplace(_: Any, u: Any) -> Any:
    m = slice(1, -1)
    sides = u[2:, m, m] + u[:-2, m, m] + u[m, 2:, m] + u[m, :-2, m] + u[m, m, 2:] + u[m, m, :-2]
    return sides - 6 * u[m, m, m]


def potential(torch: Any, x: Any, y: Any, z: Any, q: Any) -> Any:
    return (q / torch.sqrt(sum((c[:, None] - c) ** 2 for c in (x, y, z)) + 1)).sum(1)


def blur(_: Any, a: Any) -> Any:
    n = len(a) - 2
    return sum(a[i : i + n, j : j + n] for i in range(3) for j in range(3)) / 9


f32, f64 = np.float32, np.float64
CUBE = "{[i,j,k]: 0<=i,j,k<n}"
SQUARE = "{[i,j]: 0<=i,j<n}"
ROWS = "{[i,j]: 0<=i<m and 0<=j<n}"

# fmt: off
MAIN = {
    "matmul_f32": Case(
        CUBE, "out[i,j] = sum(k, a[i,k]*b[k,j])", f32, {"n": 4096},
        lambda _, a, b: a @ b, lambda n: 2 * n**3),
    "matmul_f64_odd": Case(
        "{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<p}", "out[i,j] = sum(k, a[i,k]*b[j,k])", f64,
        {"m": 2803, "n": 4011, "p": 2219}, lambda _, a, b: a @ b.T, lambda m, n, p: 2 * m * n * p),
    "dg_derivative": Case(
        "{[e,i,j,q]: 0<=e<n and 0<=i,j<35 and 0<=q<9}", "out[e,q,i] = sum(j, d[j,i]*u[e,q,j])", f64,
        {"n": 400_000}, lambda _, d, u: u @ d),
    "convolution": Case(
        "{[f,y,x,c,r,s]: 0<=f,c<32 and 0<=y,x<n and 0<=r,s<3}",
        "out[f,y,x] = sum((c,r,s), image[c,y+r,x+s]*w[f,c,r,s])", f32, {"n": 1792},
        lambda torch, image, w: torch.conv2d(image[None], w)[0], lambda n: 2 * 9 * 32**2 * n**2),
    "laplace_3d": Case(
        CUBE,
        "out[i,j,k] = u[i,j+1,k+1] + u[i+2,j+1,k+1] + u[i+1,j,k+1] + u[i+1,j+2,k+1]"
        " + u[i+1,j+1,k] + u[i+1,j+1,k+2] - 6*u[i+1,j+1,k+1]", f64, {"n": 600}, laplace),
    "transpose": Case(SQUARE, "out[i,j] = a[j,i]", f32, {"n": 16000}, lambda _, a: a.T.contiguous()),
    "dot": Case(
        "{[i]: 0<=i<n}", "out[0] = sum(i, x[i]*y[i])", f64, {"n": 120_000_000},
        lambda _, x, y: (x * y).sum()[None]),
    "pair_potential": Case(
        SQUARE, "out[i] = sum(j, q[j]/sqrt((x[i]-x[j])**2 + (y[i]-y[j])**2 + (z[i]-z[j])**2 + 1))",
        f32, {"n": 48000}, potential, lambda n: 12 * n**2, fits_eagerly=False),
    "softmax": Case(
        "{[i,j,k,l]: 0<=i,j,k,l<n}", """
        for i
            <> top = reduce(max, j, a[i,j])
            <> total = sum(k, exp(a[i,k] - top))
            out[i,l] = exp(a[i,l] - top)/total
        end
        """, f32, {"n": 16000}, lambda torch, a: torch.softmax(a, 1)),
}

MORE = {
    "triad": Case(
        "{[i]: 0<=i<n}", "out[i] = a[i] + 3*b[i]", f32, {"n": 150_000_001}, lambda _, a, b: a + 3 * b),
    "matrix_vector": Case(
        ROWS, "out[i] = sum(j, a[i,j]*x[j])", f32, {"m": 20000, "n": 18000}, lambda _, a, x: a @ x),
    "column_sums": Case(
        ROWS, "out[j] = sum(i, a[i,j])", f64, {"m": 30000, "n": 5000}, lambda _, a: a.sum(0)),
    "narrow_columns": Case(
        "{[i,j]: 0<=i<m and 0<=j<6}", "out[j] = reduce(max, i, a[i,j])", f32, {"m": 50_000_000},
        lambda _, a: a.amax(0)),
    "short_rows": Case(
        "{[i,j]: 0<=i<m and 0<=j<20}", "out[i] = sqrt(sum(j, a[i,j]**2))", f32, {"m": 15_000_000},
        lambda _, a: (a * a).sum(1).sqrt()),
    "layer_norm": Case(
        "{[i,j,k,l]: 0<=i<m and 0<=j,k,l<n}", """
        for i
            <> mean = sum(j, a[i,j])/n
            <> scale = 1/sqrt(sum(k, (a[i,k] - mean)**2)/n + 1e-5)
            out[i,l] = (a[i,l] - mean)*scale*g[l]
        end
        """, f32, {"m": 200_000, "n": 1024},
        lambda torch, a, g: torch.nn.functional.layer_norm(a, g.shape, g)),
    "blur": Case(
        "{[i,j,r,s]: 0<=i,j<n and 0<=r,s<3}", "out[i,j] = sum((r,s), a[i+r,j+s])/9", f32,
        {"n": 15000}, blur),
    "permute": Case(
        CUBE, "out[i,j,k] = a[k,i,j]", f64, {"n": 500},
        lambda _, a: a.permute(1, 2, 0).contiguous()),
    "tiny_products": Case(
        "{[e,i,j,k]: 0<=e<n and 0<=i,j,k<5}", "out[e,i,j] = sum(k, a[e,i,k]*b[e,k,j])", f64,
        {"n": 3_000_000}, lambda _, a, b: (a[:, :, :, None] * b[:, None]).sum(2)),
    "small_products": Case(
        "{[e,i,j,k]: 0<=e<n and 0<=i,j,k<16}", "out[e,i,j] = sum(k, a[e,i,k]*b[e,k,j])", f32,
        {"n": 500_000}, lambda _, a, b: a @ b),
    "min_plus": Case(
        CUBE, "out[i,j] = reduce(min, k, a[i,k] + b[k,j])", f32, {"n": 2048},
        lambda _, a, b: (a[:, :, None] + b).amin(1), lambda n: 4 * n**3, fits_eagerly=False),
    "weighted_product": Case(
        CUBE, "out[i,j] = sum(k, a[k,i]*w[k]*b[k,j])", f32, {"n": 3000},
        lambda _, a, w, b: (a.T * w) @ b, lambda n: 2 * n**3),
    "triangle": Case(
        "{[i,j,k]: 0<=i,j,k<n and k<=i}", "out[i,j] = sum(k, a[i,k]*b[k,j])", f32, {"n": 4096},
        lambda _, a, b: a.tril() @ b, lambda n: n**3),
    "contraction": Case(
        "{[i,j,p,q,k,l]: 0<=i,j,p,q,k,l<n}", "out[i,j,p,q] = sum((k,l), a[i,k,p,l]*b[l,j,k,q])", f32,
        {"n": 56}, lambda torch, a, b: torch.einsum("ikpl,ljkq->ijpq", a, b), lambda n: 2 * n**6),
    "gram": Case(
        "{[i,j,k]: 0<=i,j<48 and 0<=k<n}", "out[i,j] = sum(k, a[k,i]*b[k,j])", f32,
        {"n": 3_000_000}, lambda _, a, b: a.T @ b),
    "two_products": Case(
        "{[i,j,k,p,q,r]: 0<=i,j,k,p,q,r<n}", """
        <> t[i,j] = sum(k, a[i,k]*b[k,j])
        out[p,q] = sum(r, t[p,r]*c[r,q])
        """, f32, {"n": 2048}, lambda _, a, b, c: a @ b @ c, lambda n: 4 * n**3),
}
# fmt: on
