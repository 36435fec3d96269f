"""Draws each seed's pair of values, and the improvement with its interval, from the results in /input."""

import json
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#9aa0a6"

# The metric's name comes from a script, and stays text.
matplotlib.rcParams.update({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
results = json.loads(Path("/input").read_text())
estimate, seeds = results["estimate"], results["seeds"]
metric = estimate["metric_name"]

figure = Figure(figsize=(5.2, 3.8), layout="constrained")
axes = figure.subplots()
for seed in seeds:
    axes.plot([0, 1], [seed["baseline"], seed["treatment"]], color=GREY, marker="o", markersize=3, linewidth=0.8)
axes.plot([0, 1], [estimate["baseline"], estimate["treatment"]], color=BLUE, marker="o", linewidth=2.5, label="mean")
axes.set_xticks([0, 1], ["baseline", "treatment"])
axes.set_xlim(-0.3, 1.3)
axes.set_ylabel(f"{metric} ({'higher' if estimate['higher_is_better'] else 'lower'} is better)")
axes.set_title("One line for each seed")
axes.legend(frameon=False)
figure.savefig("seeds.png", dpi=130)

figure = Figure(figsize=(6.4, 3.8), layout="constrained")
axes = figure.subplots()
axes.axhspan(*estimate["interval"], color=BLUE, alpha=0.15, linewidth=0, label="95% interval")
axes.axhline(estimate["improvement"], color=BLUE, label="mean")
axes.axhline(results["min_effect"], color=ORANGE, linestyle="--", label="minimum effect")
axes.plot([seed["seed"] for seed in seeds], [seed["improvement"] for seed in seeds], "o", color="#3c4043")
axes.locator_params(axis="x", integer=True)
axes.set_xlabel("seed")
axes.set_ylabel(f"improvement in {metric}")
axes.set_title(f"Verdict: {results['verdict']}")
figure.legend(frameon=False, loc="outside lower center", ncols=3)
figure.savefig("improvement.png", dpi=130)
