"""Prints an environment's packages as `pip freeze` does, without running any of their code."""

import sys
from importlib.metadata import distributions
from pathlib import Path

installers = {"pip"} if sys.version_info >= (3, 12) else {"pip", "setuptools", "wheel"}
folders = [str(folder) for folder in Path(sys.argv[1]).glob("lib/*/site-packages")]
for package in sorted(distributions(path=folders), key=lambda package: package.name.lower()):
    if package.name not in installers:
        print(f"{package.name}=={package.version}")
