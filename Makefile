.PHONY: run build test bench deb

run: build
	target/release/neuler serve

build:
	deploy/setup.sh
	cargo build --release --locked

# The release profile, so that the tests and the daemon share one build.
test:
	deploy/setup.sh --tests
	cargo test --release --locked --workspace

bench: build
	bench/run.sh

deb: build
	deploy/debian/build.sh
