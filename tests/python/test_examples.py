import re
from pathlib import Path

import numpy as np

import polyloom as lp

ROOT = Path(__file__).parents[2]


def test_the_readme_computes_a_product():
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(script, names)
    np.testing.assert_allclose(names["c"], names["a"] @ names["b"])


def test_the_example_kernel_file_computes_a_product(run):
    knl = lp.read_kernel_file(ROOT / "examples" / "matmul.loom").transformed
    a, b = np.random.default_rng(0).random((2, 37, 37), dtype=np.float32)
    np.testing.assert_allclose(run(knl, a=a, b=b)[0], a @ b, rtol=1e-5)
