"""Loads a library of launchers, and answers the pickled calls on its input with pickled results.

It imports nothing that links C++ or OpenCL, since SYCL's runtime brings its own of both.
"""

import ctypes
import pickle
import sys

library = ctypes.CDLL(sys.argv[1])
for name in ("stream", "upload", "launcher"):
    getattr(library, name).restype = ctypes.c_void_p


def call(number, parameters, arrays):
    buffers = [ctypes.create_string_buffer(data, len(data)) for data in arrays]
    sizes = [ctypes.c_size_t(len(data)) for data in arrays]
    copies = [ctypes.c_void_p(library.upload(*each)) for each in zip(buffers, sizes)]

    def passed(kind, value):
        if kind == "stream":
            return ctypes.c_void_p(library.stream())
        if kind == "array":
            return copies[value]
        return getattr(ctypes, f"c_{kind}")(value)

    launch = ctypes.CFUNCTYPE(ctypes.c_int)(library.launcher(number))
    status = launch(*(passed(*each) for each in parameters))
    for each in zip(copies, buffers, sizes):
        library.download(*each)
    return status, [buffer.raw for buffer in buffers]


while sys.stdin.buffer.peek():
    pickle.dump(call(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
