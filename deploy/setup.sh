#!/bin/sh
# Installs what is missing to build and run Neuler and, with --tests, to test it.
# With --browser, it adds what the tests of the console and of deploy/ need.
set -eu
PATH="$PATH:/usr/sbin:/usr/local/sbin:$HOME/.local/bin"

missing=""
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

need build-essential command -v cc
need nats-server command -v nats-server
if [ "${1:-}" = --tests ]; then
    need bubblewrap command -v bwrap
    need openssl command -v openssl
    need python3-venv python3 -c 'import ensurepip, venv'
fi
if [ "${1:-}" = --browser ]; then
    need chromium command -v chromium
    need npm command -v npm
    need systemd command -v systemd-analyze
fi
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install these with your package manager, then try again:$missing" >&2
    exit 1
fi
echo "Installing:$missing"
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
