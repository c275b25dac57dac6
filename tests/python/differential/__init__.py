"""Random kernels under random transformations, compared with an interpreter.

    PYTHONPATH=build/dev/python:tests/python python -m differential --cases 20000

Only `judge` imports Polyloom. A seed fixes a case.
"""
