# Fuzzes each parser in turn, or one: make fuzz FUZZ=servers FUZZ_SECONDS=600.
# An input that fails is kept under tests/fuzz/artifacts/.

FUZZ := $(sort $(basename $(notdir $(wildcard tests/fuzz/targets/*.rs))))
FUZZ_SECONDS := 120

# The sanitizer is an unstable feature, which a stable compiler allows only so.
CARGO_FUZZ := RUSTC_BOOTSTRAP=1 PATH="$(CURDIR)/build/fuzz/bin:$$PATH" cargo fuzz

build/fuzz/bin/cargo-fuzz:
	command -v c++ >/dev/null || tools/make/need-packages g++
	cargo install cargo-fuzz --version 0.13.2 --locked --debug --root build/fuzz

.PHONY: fuzz
fuzz: build/fuzz/bin/cargo-fuzz
	set -e; for target in $(FUZZ); do \
		$(CARGO_FUZZ) run --fuzz-dir tests/fuzz --features libfuzzer --codegen-units 16 "$$target" -- \
			-max_total_time=$(FUZZ_SECONDS) -timeout=20 -len_control=20 -verbosity=0 -print_final_stats=1; \
	done
