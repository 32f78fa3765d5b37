# The figures of docs/speed.md. Peers are files that you bring: VBOOT=FILE U_BOOT=FILE BAREBOX="FILE ..."
# PEERS="FILE ...". ONLY=PART,PART measures less, and UPDATE=1 rewrites that page and its chart.

.PHONY: bench
bench: host linux
	tools/make/need-packages mame fdisk dosfstools mtools
	cargo run --package stepstone-bench -- $(if $(VBOOT),--vboot '$(VBOOT)') $(if $(U_BOOT),--u-boot '$(U_BOOT)') \
		$(addprefix --barebox ,$(BAREBOX)) $(addprefix --peer ,$(PEERS)) \
		$(if $(ONLY),--only $(ONLY)) $(if $(UPDATE),--update docs/speed.md)
