import argparse

from polyloom.dropin import path

parser = argparse.ArgumentParser(
    prog="python -m polyloom.dropin",
    description="Lets programs that import loopy or gemmforge run on Polyloom.",
)
parser.add_argument(
    "--path", action="store_true", required=True, help="print the folder to put on PYTHONPATH"
)
parser.parse_args()
print(path())
