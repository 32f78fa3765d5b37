# The lesson on relocation, built into build/ladder with GNU's assembler and linker.

.PHONY: ladder
ladder:
	tools/make/need-packages binutils-arm-none-eabi
	$(MAKE) -C examples/ladder
