# Builds both loaders, the examples and the host program into build/.

FIRMWARE := target/firmware/thumbv4t-none-eabi/firmware
SAVE := cargo run --quiet --package stepstone-build -- save
# An example with a Cargo.toml of its own needs more than Rust, and `make interop` builds it.
EXAMPLES := $(sort $(patsubst examples/%/main.rs,%,$(wildcard examples/*/main.rs)))

# `make PORT=big-board` builds that port of the loader; see docs/boards.md. A PORT from the environment means something else.
ifeq ($(origin PORT),command line)
export STEPSTONE_PORT := $(PORT)
endif

.PHONY: all loader examples host clean
all: loader examples host

loader:
	cargo run --quiet --package stepstone-build -- loaders build

examples:
	cargo firmware build --package stepstone-examples
	@set -e; for name in $(EXAMPLES); do $(SAVE) $(FIRMWARE)/$$name build/examples/$$name; done

host: loader
	cargo build --release --package stepstone --target-dir target
	install -D target/release/stepstone build/stepstone

clean:
	rm -rf build target
