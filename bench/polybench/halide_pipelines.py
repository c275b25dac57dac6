"""The cases that are feed-forward pipelines, for Halide's autoschedulers.

Halide's first index is the fastest, so subscripts are reversed. A pipeline cannot write its input:
it gets separate outputs, and copying them back is not timed.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import halide as hl
import numpy as np

HalideError = hl.HalideError
AUTOSCHEDULERS = ["Adams2019", "Mullapudi2016", "Li2018"]
i, j, k = hl.Var("i"), hl.Var("j"), hl.Var("k")


def _define(indices: list[Any], value: Any) -> Any:
    func = hl.Func()
    func[indices] = value
    return func


def _sum(indices: list[Any], length: int, term: Callable[[Any], Any]) -> Any:
    func = _define(indices, hl.f64(0))
    func[indices] += term(hl.RDom([(0, length)]).x)
    return func[indices]


def _product(a: Any, b: Any, length: int) -> Any:
    return _define([j, i], _sum([j, i], length, lambda r: a[r, i] * b[j, r]))


def _rows(a: Any, x: Any, length: int) -> Any:
    return _sum([i], length, lambda r: a[r, i] * x[r])


def _columns(a: Any, x: Any, length: int) -> Any:
    return _sum([i], length, lambda r: a[i, r] * x[r])


def _updated(old: Any, new: Any) -> Any:
    return hl.f64(1.2) * old + hl.f64(1.5) * new


def _lower_triangle(x: Any, term: Callable[[Any], Any]) -> dict[str, Any]:
    new = _updated(x.c[j, i], _sum([j, i], x.p, term))
    return {"c": _define([j, i], hl.select(j <= i, new, x.c[j, i]))}


def _gemver(x: Any) -> dict[str, Any]:
    a = _define([j, i], x.a[j, i] + x.u1[i] * x.v1[j] + x.u2[i] * x.v2[j])
    new_x = _define([i], x.x[i] + hl.f64(1.2) * _columns(a, x.y, x.n) + x.z[i])
    return {"a": a, "x": new_x, "w": _define([i], x.w[i] + hl.f64(1.5) * _rows(a, new_x, x.n))}


def _covariance(x: Any) -> dict[str, Any]:
    mean = _define([j], _sum([j], x.n, lambda r: x.data[j, r]) / x.n)
    data = _define([j, i], x.data[j, i] - mean[j])
    cov = _sum([j, i], x.n, lambda r: data[i, r] * data[j, r]) / (x.n - 1)
    return {"data": data, "cov": _define([j, i], cov)}


def _mm2(x: Any) -> dict[str, Any]:
    abc = _product(_product(x.a, x.b, x.p), x.c, x.n)
    return {"d": _define([j, i], _updated(x.d[j, i], abc[j, i]))}


def _jacobi_sweep(x: Any) -> dict[str, Any]:
    total = x.a[j, i] + x.a[j - 1, i] + x.a[j + 1, i] + x.a[j, i + 1] + x.a[j, i - 1]
    return {"b": _define([j, i], hl.f64(0.2) * total)}


def _heat_sweep(x: Any) -> dict[str, Any]:
    def curvature(dk: int, dj: int, di: int) -> Any:
        up, down = x.a[k + dk, j + dj, i + di], x.a[k - dk, j - dj, i - di]
        return hl.f64(0.125) * (up - 2 * x.a[k, j, i] + down)

    total = curvature(0, 0, 1) + curvature(0, 1, 0) + curvature(1, 0, 0) + x.a[k, j, i]
    return {"b": _define([k, j, i], total)}


PIPELINES: dict[str, Callable[[Any], dict[str, Any]]] = {
    "gemm": lambda x: {"c": _define([j, i], _updated(x.c[j, i], _product(x.a, x.b, x.p)[j, i]))},
    "mm2": _mm2,
    "mm3": lambda x: {
        "g": _define([j, i], _product(_product(x.a, x.b, x.p), _product(x.c, x.d, x.p), x.n)[j, i])
    },
    "atax": lambda x: {"y": _define([i], _columns(x.a, _define([i], _rows(x.a, x.x, x.n)), x.m))},
    "bicg": lambda x: {
        "ax": _define([i], _rows(x.a, x.x, x.n)),
        "ya": _define([i], _columns(x.a, x.y, x.m)),
    },
    "mvt": lambda x: {
        "x": _define([i], x.x[i] + _rows(x.a, x.u, x.n)),
        "y": _define([i], x.y[i] + _columns(x.a, x.v, x.n)),
    },
    "gesummv": lambda x: {"y": _define([i], _updated(_rows(x.b, x.x, x.n), _rows(x.a, x.x, x.n)))},
    "gemver": _gemver,
    "doitgen": lambda x: {
        "a": _define([k, j, i], _sum([k, j, i], x.p, lambda r: x.a[r, j, i] * x.c[k, r]))
    },
    "syrk": lambda x: _lower_triangle(x, lambda r: x.a[r, i] * x.a[r, j]),
    "syr2k": lambda x: _lower_triangle(x, lambda r: x.a[r, j] * x.b[r, i] + x.b[r, j] * x.a[r, i]),
    "covariance": _covariance,
    "jacobi_2d": _jacobi_sweep,
    "heat_3d": _heat_sweep,
}


@cache
def _load(autoscheduler: str) -> None:
    library = f"libautoschedule_{autoscheduler.lower()}.so"
    hl.load_plugin(str(next(Path(hl.__file__).parent.rglob(library))))


def _interior(array: np.ndarray) -> Any:
    buffer = hl.Buffer(array[(slice(1, -1),) * array.ndim])
    buffer.set_min([1] * array.ndim)
    return buffer


def build(
    name: str, sizes: dict[str, int], arrays: dict[str, np.ndarray], autoscheduler: str, cores: int
) -> Callable[[], dict[str, np.ndarray]]:
    """A function that runs the case on `arrays` and returns its separate outputs."""
    _load(autoscheduler)
    is_sweep = "steps" in sizes
    inputs = {key: hl.ImageParam(hl.Float(64), array.ndim) for key, array in arrays.items()}
    for key, image in inputs.items():
        image.set_estimates([(0, extent) for extent in arrays[key].shape[::-1]])
    outputs = PIPELINES[name](SimpleNamespace(**inputs, **sizes))
    for key, func in outputs.items():
        func.set_estimates([(int(is_sweep), n - 2 * is_sweep) for n in arrays[key].shape[::-1]])
    pipeline, target = hl.Pipeline(list(outputs.values())), hl.get_host_target()
    pipeline.apply_autoscheduler(
        target, hl.AutoschedulerParams(autoscheduler, {"parallelism": str(cores)})
    )
    if is_sweep:
        sweep = pipeline.compile_to_callable([inputs["a"]], target)
        a, b = arrays["a"], arrays["b"]
        halves = [(hl.Buffer(a), _interior(b)), (hl.Buffer(b), _interior(a))]

        def run_sweeps() -> dict[str, np.ndarray]:
            for source, destination in halves * sizes["steps"]:
                sweep(source, destination)
            return {}

        return run_sweeps

    call = pipeline.compile_to_callable(list(inputs.values()), target)
    results = {key: np.zeros_like(arrays[key]) for key in outputs}

    def run() -> dict[str, np.ndarray]:
        call(*arrays.values(), *results.values())
        return results

    return run
