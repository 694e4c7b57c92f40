"""Matrix products that stay on the calling thread."""

import numpy as np

from wsdm_adapt.arrays import Floats

# OpenBLAS shares a product of this many multiplications among threads. On a busy server, waiting
# for those takes milliseconds, and the host's thread settings are not ours to change.
_SHARED_FROM = 1 << 19


def multiply(tall: Floats, small: Floats, out: Floats) -> Floats:
    rows = (_SHARED_FROM - 1) // small.size
    for start in range(0, len(tall), rows):
        np.matmul(tall[start : start + rows], small, out=out[start : start + rows])
    return out
