"""Matrix products that stay on the calling thread."""

import numpy as np

from wsdm_adapt.arrays import Floats

# OpenBLAS shares a product of more multiplications than this among all cores. On a busy server,
# waiting for those threads takes milliseconds, and the host's thread settings are not ours to set.
_ONE_THREAD = 1 << 18


def multiply(tall: Floats, small: Floats, out: Floats) -> Floats:
    rows = _ONE_THREAD // small.size
    for start in range(0, len(tall), rows):
        np.matmul(tall[start : start + rows], small, out=out[start : start + rows])
    return out
