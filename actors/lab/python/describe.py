"""Prints what a script's author needs to know about the data set: names, shapes and the first lines."""

import itertools
import os
from pathlib import Path

import numpy as np

SHOWN_FILES, SHOWN_LINES, SHOWN_CHARACTERS = 10, 3, 400


def contents(path: Path) -> list[str]:
    if path.suffix == ".npz":
        return [f"{name}: {array.dtype} {array.shape}" for name, array in np.load(path).items()]
    if path.suffix == ".npy":
        array = np.load(path, mmap_mode="r")
        return [f"{array.dtype} {array.shape}"]
    with path.open(encoding="utf-8") as text:
        return [repr(line[:SHOWN_CHARACTERS]) for line in itertools.islice(text, SHOWN_LINES)]


root = Path(os.environ["NEULER_DATASET"])
paths = [root] if root.is_file() else sorted(path for path in root.rglob("*") if path.is_file())
for path in paths[:SHOWN_FILES]:
    print(f"{path} ({path.stat().st_size} bytes)")
    try:
        print(*(f"  {line}" for line in contents(path)), sep="\n")
    except ValueError:
        print("  neither UTF-8 text nor NumPy arrays")
if len(paths) > SHOWN_FILES:
    print(f"and {len(paths) - SHOWN_FILES} more files")
