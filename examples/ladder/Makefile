# The ladder of docs/relocation.md. NAME.elf works. NAME-mistake.elf is the same step with the symbol MISTAKE
# defined for the assembler and the linker. Step 2 has none, since its mistake is made with the boot switch.

OUT ?= ../../build/ladder
STEPS := $(basename $(wildcard [1-9]-*.s))
AS := arm-none-eabi-as -mcpu=arm920t -g
LD := arm-none-eabi-ld --no-warn-rwx-segments

.PHONY: all
all: $(STEPS:%=$(OUT)/%.elf) $(patsubst %,$(OUT)/%-mistake.elf,$(filter-out 2-%,$(STEPS)))

$(OUT)/%.elf: %.s %.ld board.s copy.s | $(OUT)
	$(AS) $< -o $(@:.elf=.o)
	$(LD) -T $*.ld $(@:.elf=.o) -o $@

$(OUT)/%-mistake.elf: %.s %.ld board.s copy.s | $(OUT)
	$(AS) --defsym MISTAKE=1 $< -o $(@:.elf=.o)
	$(LD) --defsym MISTAKE=1 -T $*.ld $(@:.elf=.o) -o $@

$(OUT):
	mkdir -p $@
