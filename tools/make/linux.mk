# Linux 6.1 for the tests and the benchmark: the small reference kernel with its initramfs, and in system/ a
# larger kernel with a BusyBox root.

LINUX := build/linux
SYSTEM := $(LINUX)/system
LINUX_SOURCE := $(LINUX)/source
LINUX_CONFIGS := tools/linux/mini2440.config tools/linux/system.config
LINUX_OUTPUTS := $(addprefix $(LINUX_SOURCE)/,arch/arm/boot/Image arch/arm/boot/zImage vmlinux)
LINUX_PACKAGES := linux-source-6.1 gcc-arm-linux-gnueabi gcc libc6-dev bc bison flex lz4 xz-utils
PROGRAM_RECIPES := tools/linux/fetch-sources tools/linux/build-programs tools/linux/busybox.config
PROGRAM_PACKAGES := gcc-arm-linux-gnueabi gcc-arm-none-eabi linux-libc-dev-armel-cross gcc libc6-dev \
	dpkg-dev bison flex bzip2

# A fixed stamp makes the kernel's bytes, and so every board time, the same in each build.
LINUX_MAKE = $(MAKE) --silent -C $(LINUX_SOURCE) ARCH=arm CROSS_COMPILE=arm-linux-gnueabi- \
	KBUILD_BUILD_USER=stepstone KBUILD_BUILD_HOST=stepstone KBUILD_BUILD_VERSION=1 \
	KBUILD_BUILD_TIMESTAMP=@0

.PHONY: linux
linux: $(LINUX)/Image $(LINUX)/initramfs.cpio.gz $(SYSTEM)/Image $(SYSTEM)/root

# These builds take minutes, so only a change of contents, not of date, starts another.
$(LINUX)/config: $(LINUX_CONFIGS)
$(LINUX)/recipes: $(PROGRAM_RECIPES)
$(LINUX)/config $(LINUX)/recipes:
	@mkdir -p $(@D); cat $^ | cmp --silent - $@ || cat $^ >$@

$(LINUX)/Image $(SYSTEM)/Image &: $(LINUX)/config
	tools/make/need-packages $(LINUX_PACKAGES)
	rm -rf $(LINUX_SOURCE)
	mkdir -p $(LINUX_SOURCE) $(SYSTEM)
	tar -xf /usr/src/linux-source-6.1.tar.xz -C $(LINUX_SOURCE) --strip-components=1
	cp $(LINUX_CONFIGS) $(LINUX_SOURCE)/kernel/configs/
	$(LINUX_MAKE) tinyconfig >/dev/null
	$(LINUX_MAKE) mini2440.config >/dev/null
	$(LINUX_MAKE) -j$$(nproc) zImage
	cp $(LINUX_OUTPUTS) $(LINUX)/
	$(LINUX_MAKE) system.config >/dev/null
	$(LINUX_MAKE) -j$$(nproc) zImage
	cp $(LINUX_OUTPUTS) $(SYSTEM)/
	rm -rf $(LINUX_SOURCE)

$(LINUX)/programs: $(LINUX)/recipes
	tools/make/need-packages $(PROGRAM_PACKAGES)
	rm -rf $@ $@.work
	tools/linux/fetch-sources $@.work musl busybox u-boot mtd-utils
	tools/linux/build-programs $@.work $@.work/installed
	mv $@.work/installed $@
	rm -rf $@.work

# This takes a second, so it always runs.
.PHONY: $(SYSTEM)/root
$(SYSTEM)/root: $(LINUX)/programs
	tools/make/need-packages mtd-utils cpio gzip
	mkdir -p $(SYSTEM)
	tools/linux/build-root $< $(SYSTEM)

# Only cargo knows whether `init` is out of date, so this rule always runs.
.PHONY: $(LINUX)/initramfs.cpio.gz
$(LINUX)/initramfs.cpio.gz:
	tools/make/need-packages cpio gzip binutils-arm-linux-gnueabi
	cargo firmware build --quiet --package stepstone-init
	mkdir -p $(LINUX)
	arm-linux-gnueabi-strip -o $(LINUX)/init target/firmware/thumbv4t-none-eabi/firmware/stepstone-init
	touch --date=@0 $(LINUX)/init
	echo init | cpio --quiet -D $(LINUX) --create --format=newc --owner=0:0 --reproducible >$(basename $@)
	gzip --force --best --no-name $(basename $@)

.PHONY: run-linux
run-linux: all linux
	build/stepstone image --kernel $(SYSTEM)/Image --root $(SYSTEM)/root.jffs2 --set nand_ecc=hard \
		--set 'bootargs=console=ttySAC0,115200 root=/dev/mtdblock3 rootfstype=jffs2 rw' --force -o $(LINUX)/nand.img
	if [ -t 0 ]; then build/stepstone run --nand $(LINUX)/nand.img; \
	else build/stepstone run --nand $(LINUX)/nand.img --until 'linux# ' --limit 60 </dev/null; fi
