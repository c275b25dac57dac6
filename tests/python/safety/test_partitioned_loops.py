"""The parts of a partitioned loop run the iterations of the whole, in its order."""

import numpy as np
import pytest

import polyloom as lp
from polyloom.diagnostic import RaceError


@pytest.mark.parametrize("n", [0, 3, 6, 7, 10])
def test_a_pivot_past_the_end_runs_nothing(run_c, n):
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        "if i % 2 == 0\ny[i] = 1\nend",
        [lp.GlobalArg("y", np.float64, shape=10), ...],
    )
    knl = lp.buffer_array(lp.split_iname(knl, "i", 2), "y", "i_inner", default_tag=None)
    (y,) = run_c(lp.partition_iname(knl, "i_outer", "3"), y=np.full(10, -1.0), n=n)
    assert list(y) == [1 if i < n and i % 2 == 0 else -1 for i in range(10)]


def test_a_partition_does_not_hide_a_wrong_fusion(run_c):
    def fused(index):
        text = f"<> t[i] = i\ny[j] = t[{index}]"
        knl = lp.make_kernel(["{[i]: 0<=i<3}", "{[j]: 0<=j<3}"], text)
        return run_c(lp.partition_iname(lp.rename_iname(knl, "j", "i", existing_ok=True), "i", "1"))

    assert list(fused("j//2")[0]) == [0, 0, 1]
    with pytest.raises(RaceError):
        fused("2 - j")
