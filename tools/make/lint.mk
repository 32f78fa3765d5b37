# Formatting, clippy for the host and for the board, the shell scripts and the script of the simulator's page.

BOARD_ONLY := stepstone-boot stepstone-rt stepstone-loader stepstone-examples stepstone-with-c \
	stepstone-test-firmware stepstone-init big-board

.PHONY: lint
lint:
	tools/make/need-packages shellcheck eslint gcc-arm-none-eabi git
	{ cargo fmt --version && cargo clippy --version; } >/dev/null || rustup component add rustfmt clippy
	cargo fmt --all --check
	cargo clippy --workspace $(addprefix --exclude ,$(BOARD_ONLY)) --all-targets -- -D warnings
	cargo firmware clippy $(addprefix --package ,$(BOARD_ONLY)) -- -D warnings
	cargo firmware clippy --package stepstone-loader --no-default-features -- -D warnings
	git grep --files-with-matches --null -E '^#!.*/(env )?(ba)?sh$$' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck
	NODE_PATH=/usr/share/nodejs eslint --format unix tools/cli/src/run/view
