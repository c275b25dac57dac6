import os
import sys

# A build tree is not installed, so its folder may be missing from the path.
sys.path.append(os.path.abspath(os.path.join(__file__, *[os.pardir] * 5)))

from polyloom.dropin import provide

provide(__name__, "polyloom")
