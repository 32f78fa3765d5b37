# The figures of docs/speed.md. Peers and further kernels are files that you bring: VBOOT=FILE U_BOOT=FILE
# U_BOOT_EXT2=FILE BAREBOX="FILE ..." PEERS="FILE ..." ZIMAGES="FILE ...". ONLY=PART,PART measures less, and UPDATE=1
# rewrites that page and its chart.

.PHONY: bench
bench: host linux
	tools/make/need-packages mame fdisk dosfstools mtools e2fsprogs device-tree-compiler
	cargo run --package stepstone-bench -- $(if $(VBOOT),--vboot '$(VBOOT)') $(if $(U_BOOT),--u-boot '$(U_BOOT)') \
		$(if $(U_BOOT_EXT2),--u-boot-ext2 '$(U_BOOT_EXT2)') $(addprefix --barebox ,$(BAREBOX)) \
		$(addprefix --peer ,$(PEERS)) $(addprefix --zimage ,$(ZIMAGES)) \
		$(if $(ONLY),--only $(ONLY)) $(if $(UPDATE),--update docs/speed.md)
