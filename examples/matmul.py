"""One matrix product, and schedules that make it fast on a CPU and on a GPU."""

from pathlib import Path

import numpy as np

import polyloom as lp


def plain() -> lp.TranslationUnit:
    knl = lp.make_kernel("{[i,j,k]: 0<=i,j,k<n}", "c[i,j] = sum(k, a[i,k]*b[k,j])", name="matmul")
    return lp.add_and_infer_dtypes(knl, {"a,b": np.float32})


def for_cpu(knl: lp.TranslationUnit) -> lp.TranslationUnit:
    """Each thread packs a panel of `b`, and keeps six rows of its part of `c` in registers."""
    # Six rows of vectors, and one row of `b`, nearly fill the register file.
    lanes, vectors = (16, 4) if "avx512f" in Path("/proc/cpuinfo").read_text() else (8, 2)
    knl = lp.split_iname(knl, "j", lanes * vectors, outer_tag="g.0", slabs=(0, 1))
    knl = lp.split_iname(knl, "i", 6, inner_tag="ilp", slabs=(0, 1))
    knl = lp.add_prefetch(knl, "b", "k,j_inner", fetch_outer_inames="j_outer")
    knl = lp.split_iname(knl, "b_dim_1", lanes, outer_tag="unr", inner_tag="vec")
    knl = lp.split_iname(knl, "j_inner", lanes, outer_tag="ilp", inner_tag="vec")
    return knl.copy(target=lp.ExecutableCTarget())


def for_gpu(knl: lp.TranslationUnit, depth: int = 32) -> lp.TranslationUnit:
    """16x8 lanes share a 128x128 tile of `c`, and pass `depth` terms through local memory."""
    knl = lp.assume(knl, "n mod 128 = 0")
    knl = lp.split_iname(knl, "i", 128, outer_tag="g.1")
    knl = lp.split_iname(knl, "j", 128, outer_tag="g.0")
    knl = lp.split_iname(knl, "k", depth)
    tiles = "i_outer,j_outer,k_outer"
    for array, sweep in [("a", "i_inner,k_inner"), ("b", "k_inner,j_inner")]:
        knl = lp.add_prefetch(knl, array, sweep, fetch_outer_inames=tiles, default_tag=None)
        # The lanes copy the tile row after row, 16 bytes each at a time.
        knl = lp.split_iname(knl, f"{array}_dim_1", 4, inner_tag="vec")
        knl = lp.join_inames(knl, [f"{array}_dim_0", f"{array}_dim_1_outer"], f"{array}_copy")
        knl = lp.split_iname(knl, f"{array}_copy", 16, inner_tag="l.0")
        knl = lp.split_iname(knl, f"{array}_copy_outer", 8, outer_tag="unr", inner_tag="l.1")
    knl = lp.split_iname(knl, "k_inner", 8, inner_tag="unr")
    # Each lane computes sixteen rows of two runs of four.
    knl = lp.split_iname(knl, "i_inner", 8, outer_tag="ilp", inner_tag="l.1")
    knl = lp.split_iname(knl, "j_inner", 4, inner_tag="vec")
    knl = lp.split_iname(knl, "j_inner_outer", 16, outer_tag="ilp", inner_tag="l.0")
    return knl.copy(target=lp.CudaTarget())
