import numpy as np
from numpy.typing import NDArray


def score(price: NDArray[np.float64], size: NDArray[np.int64]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-(price / 5000 - size / 400)))
