# Reaches a real board through a JTAG adapter: see docs/cables.md.

# The adapter's file, from OpenOCD's own collection or a path.
ADAPTER := interface/jlink.cfg
export ADAPTER

JTAG_jtag-nand := burn_nand
JTAG_jtag-nor := burn_nor
JTAG_jtag-ram := start_from_ram

.PHONY: jtag-nand jtag-nor jtag-ram
jtag-nand jtag-nor jtag-ram: all
	command -v openocd >/dev/null || tools/make/need-packages openocd
	openocd -c 'gdb_port disabled; tcl_port disabled; telnet_port disabled' -f "$$ADAPTER" \
		-f tools/openocd/mini2440.cfg -c '$(JTAG_$@) build/stepstone-full.bin' -c shutdown
