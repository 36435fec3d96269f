#!/usr/bin/env bash
# Times everything beside its peers, in under ten minutes. It wants an idle machine.
set -euo pipefail
cd "$(dirname "$0")/.."
neuler=$PWD/target/release/neuler
python=target/bench-python/bin/python

python3 -m venv target/bench-python
$python -m pip install --quiet soar-sml

echo "## frames beside Soar"
$python bench/peers/frames_vs_soar.py "$neuler" "$RANDOM"
echo "## Soar's recall"
$python bench/peers/soar_epmem.py -n 1000000 --key --queries 2000
cargo bench --locked --bench speed

echo "## growth"
$python bench/growth.py "$neuler"
echo "## research"
$python bench/research.py "$neuler"

echo "## console"
deploy/setup.sh --browser
npm ci --silent --prefix tests/browser
node bench/console.mjs
