import json
import os

import numpy as np
from numpy.typing import NDArray

rng = np.random.default_rng(int(os.environ["NEULER_SEED"]))
x = rng.normal(size=(560, 40))
y = x @ rng.normal(size=40) / 6 + rng.normal(size=560)
x_train, y_train, x_test, y_test = x[:60], y[:60], x[60:], y[60:]


def fit(rows: NDArray[np.float64], targets: NDArray[np.float64], penalty: float) -> NDArray[np.floating]:
    return np.linalg.solve(rows.T @ rows + penalty * np.eye(40), rows.T @ targets)


def error(weights: NDArray[np.floating]) -> float:
    return float(np.mean((x_test @ weights - y_test) ** 2))


baseline = error(fit(x_train, y_train, 0))
treatment = error(fit(x_train, y_train, 30))
with open("results.json", "w") as file:
    json.dump({"metric": "test error", "higher_is_better": False, "baseline": baseline, "treatment": treatment}, file)
