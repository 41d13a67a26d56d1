"""Names for the arrays that pages are made of."""

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
"""H x W, 0 black to 255 white."""

Floats = NDArray[np.float64]
