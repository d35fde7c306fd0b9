"""Speed measurements and long simulations. Run one with `python -m benchmarks.NAME`."""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
