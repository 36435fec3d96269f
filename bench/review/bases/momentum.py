import json
import os
import random

rng = random.Random(int(os.environ["NEULER_SEED"]))
curvatures = [rng.uniform(0.01, 0.05)] + [rng.uniform(0.05, 1) for _ in range(9)]
start = [rng.gauss(0, 1) for _ in curvatures]


def steps_to_converge(momentum: float) -> int:
    point, velocity, steps = start, [0.0] * len(start), 0
    while max(map(abs, point + velocity)) > 1e-4:
        velocity = [momentum * v - c * p for v, c, p in zip(velocity, curvatures, point)]
        point = [p + v for p, v in zip(point, velocity)]
        steps += 1
    return steps


results = {"metric": "steps", "higher_is_better": False}
results["baseline"] = steps_to_converge(0)
results["treatment"] = steps_to_converge(0.6)
with open("results.json", "w") as file:
    json.dump(results, file)
