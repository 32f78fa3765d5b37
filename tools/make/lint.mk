# Formatting, clippy for the host and for the board, the shell scripts and the script of the simulator's page.

# The loaders turn on features of shared crates that need a heap, so they are checked apart from the other programs.
LOADERS := stepstone-loader big-board
PROGRAMS := stepstone-boot stepstone-rt stepstone-examples stepstone-with-c stepstone-test-firmware stepstone-init

.PHONY: lint
lint:
	tools/make/need-packages shellcheck eslint gcc-arm-none-eabi git
	{ cargo fmt --version && cargo clippy --version; } >/dev/null || rustup component add rustfmt clippy
	cargo fmt --all --check
	cargo clippy --workspace $(addprefix --exclude ,$(LOADERS) $(PROGRAMS)) --all-targets -- -D warnings
	cargo firmware clippy $(addprefix --package ,$(PROGRAMS)) -- -D warnings
	cargo firmware clippy $(addprefix --package ,$(LOADERS)) -- -D warnings
	cargo firmware clippy --package stepstone-loader --no-default-features -- -D warnings
	git grep --files-with-matches --null -E '^#!.*/(env )?(ba)?sh$$' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck
	NODE_PATH=/usr/share/nodejs eslint --format unix tools/cli/src/run/view
