"""Prints `polyloom/__init__.pyi`: the names that the package finds or makes only at run time."""

import inspect
from typing import Any

import polyloom
from polyloom import _exports
from polyloom._transformations import TRANSFORMATIONS


def transformation(name: str) -> str:
    function = TRANSFORMATIONS[name]
    parameters = [
        each.replace(annotation=Any) for each in inspect.signature(function).parameters.values()
    ]
    signature = str(inspect.Signature(parameters, return_annotation=Any))
    return f"def {name}{signature}:\n    {function.__doc__!r}\n"


print(f"{polyloom.__doc__!r}\n\nfrom typing import Any\n")
for name in polyloom.__all__:
    if name not in TRANSFORMATIONS:
        print(f"from polyloom.{_exports._HOMES[name]} import {name} as {name}")
print("\n__version__: str\n")
print("\n".join(map(transformation, TRANSFORMATIONS)))
print("def __getattr__(name: str) -> Any: ...")
