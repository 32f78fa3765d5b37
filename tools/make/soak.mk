# The power-cut sweep and the ageing run at full size. A failure prints the settings that replay it.

CUTS := 100000
CHIPS := 1000
MIXES := 30
BOOTS := 10000
UPDATES := 8

.PHONY: soak
soak: $(if $(filter 0,$(MIXES)),,linux)
	tools/make/need-packages mtd-utils
	cargo run --package stepstone-soak -- --cuts $(CUTS) --chips $(CHIPS) --mixes $(MIXES) --boots $(BOOTS) \
		--updates $(UPDATES) $(if $(SEED),--seed $(SEED)) $(if $(LOADER),--loader $(LOADER))
