"""How often is `neuler run` right about experiments whose truth is known, and do they rerun to the same numbers?

    python3 bench/verdicts/verdicts.py target/release/neuler [--mnist FILE] [--replications 20]

Exits 1 if a target is missed.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TRUTH = {
    "helps": "ridge_with_few_rows james_stein_shrinkage standardising_for_neighbours strang_over_lie_splitting "
    "momentum_on_a_narrow_valley bagging_trees median_under_heavy_tails averaging_sgd_iterates more_digits",
    "helps a little": "slightly_more_rows ridge_with_many_rows",
    "harms": "flipping_labels adding_noise_features fitting_a_line_with_degree_twelve stepping_past_the_stable_rate "
    "median_under_normal_noise far_too_much_ridge keeping_thirty_pixels",
    "harms a little": "slightly_fewer_rows",
    "no effect": "another_order_of_rows the_other_half_of_the_rows another_starting_point "
    "another_projection_of_digits the_other_of_two_equal_features reversing_a_forests_columns",
    "ignores its seed": "unseeded_generator seed_written_into_the_code seed_from_the_clock "
    "forest_without_a_random_state",
}
ON_MNIST = {"more_digits", "keeping_thirty_pixels", "another_projection_of_digits"}
# A two-sided 95% interval lies wholly above a true effect of zero this often.
FALSE_CONFIRMATIONS = 0.025


@dataclass
class Trial:
    truth: str
    verdict: str
    valid: bool
    folder: Path

    @property
    def right(self) -> bool:
        return self.verdict == ("confirmed" if self.truth.startswith("helps") else "rejected")


def run(neuler: list[str], scratch: Path, mnist: str, truth: str, name: str, replication: int) -> Trial:
    script = scratch / "experiment.py"
    script.write_text(f"{Path(__file__).with_name('experiments.py').read_text()}\n\nreport({name}, {replication})\n")
    dataset = mnist if name in ON_MNIST else "synthetic"
    options = ["--hypothesis", name.replace("_", " "), "--code", str(script), "--dataset", dataset]
    done = subprocess.run([*neuler, "--json", "run", *options], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{name}: {done.stderr}")
    output = json.loads(done.stdout)
    folder = next(Path(path).parent for path in output["artifacts"] if path.endswith("/plan.json"))
    return Trial(truth, output["result"]["verdict"], output["result"]["results"]["valid"], folder)


def chance_of_at_least(count: int, trials: int, rate: float) -> float:
    return 1 - sum(math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(count))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("neuler")
    parser.add_argument("--mnist", default="mnist", help="a file from mnist_subset.py, instead of the download")
    parser.add_argument("--replications", type=int, default=20, help="of each no-effect experiment, on fresh data")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        neuler = [args.neuler, "--data", f"{scratch}/data"]
        trials, same = [], []
        for truth, names in TRUTH.items():
            for name in names.split():
                trials.append(trial := run(neuler, Path(scratch), args.mnist, truth, name, 0))
                if truth != "ignores its seed":
                    rerun = subprocess.run([*neuler, "rerun", trial.folder], capture_output=True, check=False)
                    same.append(rerun.returncode == 0)
                print(f"{name:36} {truth:18} {trial.verdict}", flush=True)
        nulls = [trial for trial in trials if trial.truth == "no effect"] + [
            run(neuler, Path(scratch), args.mnist, "no effect", name, replication)
            for name in TRUTH["no effect"].split()
            for replication in range(1, args.replications)
        ]

    sound = [trial for trial in trials if trial.truth != "ignores its seed"]
    confirmed = [trial.verdict == "confirmed" for trial in nulls]
    checks = [
        ("right or inconclusive", [trial.right or trial.verdict == "inconclusive" for trial in sound], 0.95),
        ("clear effects found", [trial.right for trial in sound if trial.truth in ("helps", "harms")], 1),
        ("rerun to the same numbers", same, 1),
        ("mishandled seeds caught", [not trial.valid for trial in trials if trial.truth == "ignores its seed"], 1),
    ]
    print()
    for name, passed, _ in checks:
        print(f"{name}: {sum(passed)} of {len(passed)}")
    chance = chance_of_at_least(sum(confirmed), len(nulls), FALSE_CONFIRMATIONS)
    print(f"no effect, yet confirmed: {sum(confirmed)} of {len(nulls)}", end=" ")
    print(f"({FALSE_CONFIRMATIONS * len(nulls):.1f} expected; as many or more has probability {chance:.2f})")
    return chance >= 0.05 and all(sum(passed) >= share * len(passed) for _, passed, share in checks)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
