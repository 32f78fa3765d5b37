# Boots on the QEMU "mini2440" fork, which the user builds: see docs/emulators.md.

BOOT := nand
CHIP := k9f1208
QEMU_FOLDER := build/qemu
NOR_BYTES := 2097152

# `-net nic` alone keeps the guest off the host's network. `-snapshot` spares a disk flush for each page.
# A script gets the plain serial port, because the one with Ctrl-A holds back the end of pasted text.
QEMU_OPTIONS := -M mini2440 -nographic -no-reboot -net nic -snapshot -mtdblock nand.img \
	$$([ -t 0 ] || echo -monitor null -serial stdio)
QEMU_nand = env -u MINI2440_BOOT "$$qemu" $(QEMU_OPTIONS)
QEMU_nor = env MINI2440_BOOT=nor "$$qemu" $(QEMU_OPTIONS) -pflash nor.img

# The fork's own copy from NAND garbles 2 KiB pages, but it prefers any u-boot.bin in its folder.
# So that chip gets one, and the folder is new each time.
# It also delivers a pipe's first byte before the UART is set up, so a line feed goes ahead to be lost.
.PHONY: qemu
qemu: private SHELL := bash
qemu: all
	$(if $(QEMU),,$(error name the fork's program: make qemu QEMU=PATH/qemu-system-arm))
	$(if $(QEMU_$(BOOT)),,$(error BOOT is nand or nor))
	$(if $(filter nand-k9f1208 nand-k9f1g08 nor-k9f1208,$(BOOT)-$(CHIP)),,$(error the fork has CHIP=k9f1208 and, with BOOT=nand, k9f1g08))
	rm -rf $(QEMU_FOLDER)
	mkdir -p $(QEMU_FOLDER)
	build/stepstone image --chip $(CHIP) -o $(QEMU_FOLDER)/nand.img
	{ cat build/stepstone-full.bin; tr '\0' '\377' </dev/zero; } | head -c $(NOR_BYTES) >$(QEMU_FOLDER)/nor.img
	$(if $(filter k9f1g08,$(CHIP)),cp build/stepstone.bin $(QEMU_FOLDER)/u-boot.bin)
	@echo "Ctrl-A x or the command 'reset' ends QEMU."
	[ -t 0 ] || exec < <(echo; exec cat 2>/dev/null); \
	qemu=$$(realpath -e "$$QEMU") && cd $(QEMU_FOLDER) && $(QEMU_$(BOOT))
