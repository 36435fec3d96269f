import json
import os

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import BaggingRegressor
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeRegressor

N_SAMPLES = 500
N_TREES = 25
TEST_SIZE = 0.3


def evaluate(model: BaggingRegressor, data: list[np.ndarray]) -> float:
    X_tr, X_te, y_tr, y_te = data
    model.fit(X_tr, y_tr)
    return float(mean_squared_error(y_te, model.predict(X_te)))


def main() -> None:
    seed = int(os.environ["NEULER_SEED"])
    X, y = make_friedman1(n_samples=N_SAMPLES, noise=1.0, random_state=seed)
    data = train_test_split(X, y, test_size=TEST_SIZE, random_state=seed)
    tree_mse = evaluate(DecisionTreeRegressor(random_state=seed), data)
    bagged_mse = evaluate(BaggingRegressor(n_estimators=N_TREES, random_state=seed), data)
    result = {"metric": "test_mse", "higher_is_better": False, "baseline": tree_mse, "treatment": bagged_mse}
    with open("results.json", "w") as f:
        json.dump(result, f)


if __name__ == "__main__":
    main()
