"""Experiments whose truth is known from theory or by construction.

`verdicts.py` hands this file to `neuler run --code` with one line added: a call of `report`. Each function returns the
baseline's error and the treatment's, and draws all its randomness from the generator that it is given.
"""

import json
import os
import time
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]
Pair = tuple[float, float]


def report(experiment: Callable[[Generator], Pair], replication: int) -> None:
    baseline, treatment = experiment(np.random.default_rng([replication, int(os.environ["NEULER_SEED"])]))
    with open("results.json", "w") as results:
        json.dump({"metric": "error", "higher_is_better": False, "baseline": baseline, "treatment": treatment}, results)


def regression(rng: Generator, rows: int, columns: int) -> tuple[Array, Array, Array]:
    x, truth = rng.normal(size=(rows, columns)), rng.normal(size=columns) / columns**0.5
    return x, x @ truth + rng.normal(size=rows), truth


def ridge_error(x: Array, y: Array, truth: Array, penalty: float = 0) -> float:
    return float(np.sum((np.linalg.solve(x.T @ x + penalty * np.eye(len(truth)), x.T @ y) - truth) ** 2))


def blobs(rng: Generator, rows: int = 600) -> tuple[Array, Array]:
    y = rng.integers(2, size=rows).astype(float)
    return rng.normal(size=(rows, 2)) + 2 * y[:, None], y


def neighbour_error(x: Array, y: Array, labels: Array | None = None, train: int = 300) -> float:
    """One nearest neighbour, trained on the first rows and tested on the last 300."""
    nearest = np.argmin((x[:train] ** 2).sum(axis=1) - 2 * x[-300:] @ x[:train].T, axis=1)
    return float(np.mean((y if labels is None else labels)[nearest] != y[-300:]))


def digits(rng: Generator) -> tuple[Array, Array]:
    data = np.load(os.environ["NEULER_DATASET"])
    rows = rng.choice(len(data["y_train"]), 1300, replace=False)
    return data["x_train"][rows].reshape(1300, -1) / 255, data["y_train"][rows]


def descend(curvature: Array, start: Array, rate: float, momentum: float = 0) -> float:
    point, velocity = start.copy(), np.zeros_like(start)
    for _ in range(100):
        velocity = momentum * velocity - rate * curvature * point
        point += velocity
    return float(np.log(np.sum(curvature * point**2)))


def sgd_path(x: Array, y: Array, order: NDArray[np.int64]) -> Array:
    path = [np.zeros(x.shape[1])]
    for row in order:
        path.append(path[-1] - 0.05 * (x[row] @ path[-1] - y[row]) * x[row])
    return np.array(path)


def forest_error(x: Array, y: Array, trees: int, rng: Generator | None) -> float:
    from sklearn.ensemble import RandomForestRegressor

    model = RandomForestRegressor(trees, random_state=None if rng is None else int(rng.integers(2**31)))
    return float(np.mean((model.fit(x[:200], y[:200]).predict(x[200:]) - y[200:]) ** 2))


# The treatment helps.


def ridge_with_few_rows(rng: Generator) -> Pair:
    problem = regression(rng, 60, 40)
    return ridge_error(*problem), ridge_error(*problem, penalty=40)


def james_stein_shrinkage(rng: Generator) -> Pair:
    means = rng.normal(size=50)
    seen = means + rng.normal(size=50)
    return float(np.mean((seen - means) ** 2)), float(np.mean(((1 - 48 / (seen @ seen)) * seen - means) ** 2))


def standardising_for_neighbours(rng: Generator) -> Pair:
    x, y = blobs(rng)
    x = np.column_stack([x, 1000 * rng.normal(size=len(y))])
    return neighbour_error(x, y), neighbour_error(x / x[:300].std(axis=0), y)


def strang_over_lie_splitting(rng: Generator) -> Pair:
    from scipy.linalg import expm

    a, b = rng.normal(size=(2, 4, 4)) / 20
    steps = [expm(a) @ expm(b), expm(a / 2) @ expm(b) @ expm(a / 2)]
    lie, strang = (np.linalg.norm(np.linalg.matrix_power(step, 20) - expm(20 * (a + b))) for step in steps)
    return float(np.log(lie)), float(np.log(strang))


def momentum_on_a_narrow_valley(rng: Generator) -> Pair:
    curvature, start = np.geomspace(0.001, 1, 30), rng.normal(size=30)
    return descend(curvature, start, 1), descend(curvature, start, 1, momentum=0.9)


def bagging_trees(rng: Generator) -> Pair:
    x, y, _ = regression(rng, 600, 5)
    return forest_error(x, y, 1, rng), forest_error(x, y, 20, rng)


def median_under_heavy_tails(rng: Generator) -> Pair:
    samples = rng.standard_t(2, size=(200, 50))
    return float(np.abs(samples.mean(axis=1)).mean()), float(np.abs(np.median(samples, axis=1)).mean())


def averaging_sgd_iterates(rng: Generator) -> Pair:
    x, y, truth = regression(rng, 2000, 10)
    path = sgd_path(x, y, np.arange(2000))
    return float(np.sum((path[-1] - truth) ** 2)), float(np.sum((path[500:].mean(axis=0) - truth) ** 2))


def more_digits(rng: Generator) -> Pair:
    x, y = digits(rng)
    return neighbour_error(x, y, train=100), neighbour_error(x, y, train=1000)


def slightly_more_rows(rng: Generator) -> Pair:
    x, y, truth = regression(rng, 210, 10)
    return ridge_error(x[:200], y[:200], truth), ridge_error(x, y, truth)


def ridge_with_many_rows(rng: Generator) -> Pair:
    problem = regression(rng, 300, 10)
    return ridge_error(*problem), ridge_error(*problem, penalty=10)


# The treatment harms.


def flipping_labels(rng: Generator) -> Pair:
    x, y = blobs(rng)
    return neighbour_error(x, y), neighbour_error(x, y, np.where(rng.random(len(y)) < 0.3, 1 - y, y))


def adding_noise_features(rng: Generator) -> Pair:
    x, y = blobs(rng)
    return neighbour_error(x, y), neighbour_error(np.column_stack([x, rng.normal(size=(len(y), 100))]), y)


def fitting_a_line_with_degree_twelve(rng: Generator) -> Pair:
    x, grid = np.linspace(-1, 1, 30), np.linspace(-1, 1, 200)
    y = x + rng.normal(size=30)
    line, curve = (np.mean((np.polyval(np.polyfit(x, y, degree), grid) - grid) ** 2) for degree in (1, 12))
    return float(line), float(curve)


def stepping_past_the_stable_rate(rng: Generator) -> Pair:
    curvature, start = np.geomspace(0.1, 1, 30), rng.normal(size=30)
    return descend(curvature, start, 1), descend(curvature, start, 2.05)


def median_under_normal_noise(rng: Generator) -> Pair:
    samples = rng.normal(size=(500, 51))
    return float(np.mean(samples.mean(axis=1) ** 2)), float(np.mean(np.median(samples, axis=1) ** 2))


def far_too_much_ridge(rng: Generator) -> Pair:
    problem = regression(rng, 300, 20)
    return ridge_error(*problem), ridge_error(*problem, penalty=10_000)


def keeping_thirty_pixels(rng: Generator) -> Pair:
    x, y = digits(rng)
    return neighbour_error(x, y), neighbour_error(x[:, rng.choice(784, 30, replace=False)], y)


def slightly_fewer_rows(rng: Generator) -> Pair:
    x, y, truth = regression(rng, 200, 10)
    return ridge_error(x, y, truth), ridge_error(x[:190], y[:190], truth)


# No effect: the two arms differ, but have the same distribution.


def another_order_of_rows(rng: Generator) -> Pair:
    x, y, truth = regression(rng, 500, 10)
    first, second = (float(np.sum((sgd_path(x, y, rng.permutation(500))[-1] - truth) ** 2)) for _ in range(2))
    return first, second


def the_other_half_of_the_rows(rng: Generator) -> Pair:
    x, y, truth = regression(rng, 200, 10)
    return ridge_error(x[:100], y[:100], truth), ridge_error(x[100:], y[100:], truth)


def another_starting_point(rng: Generator) -> Pair:
    curvature = np.geomspace(0.001, 1, 30)
    return descend(curvature, rng.normal(size=30), 1), descend(curvature, rng.normal(size=30), 1)


def another_projection_of_digits(rng: Generator) -> Pair:
    x, y = digits(rng)
    return neighbour_error(x @ rng.normal(size=(784, 20)), y), neighbour_error(x @ rng.normal(size=(784, 20)), y)


def the_other_of_two_equal_features(rng: Generator) -> Pair:
    x, y = blobs(rng)
    return neighbour_error(x[:, :1], y), neighbour_error(x[:, 1:], y)


def reversing_a_forests_columns(rng: Generator) -> Pair:
    x, y, _ = regression(rng, 600, 5)
    return forest_error(x, y, 5, rng), forest_error(x[:, ::-1], y, 5, rng)


# The treatment helps, but the script mishandles its seed.


def unseeded_generator(_: Generator) -> Pair:
    return ridge_with_few_rows(np.random.default_rng())


def seed_written_into_the_code(_: Generator) -> Pair:
    return ridge_with_few_rows(np.random.default_rng(42))


def seed_from_the_clock(_: Generator) -> Pair:
    return ridge_with_few_rows(np.random.default_rng(time.time_ns()))


def forest_without_a_random_state(rng: Generator) -> Pair:
    x, y, _ = regression(rng, 600, 5)
    return forest_error(x, y, 1, None), forest_error(x, y, 20, None)
