# Tests against programs that other people wrote.

INTEROP_PACKAGES := mame u-boot-tools libubootenv-tool mtd-utils lz4 gzip bzip2 lzop xz-utils zstd device-tree-compiler \
	lrzsz gkermit ckermit strace nfs-ganesha nfs-ganesha-mem rpcbind fakeroot libnfs-utils e2fsprogs squashfs-tools genromfs \
	dnsmasq-base busybox iproute2 dosfstools mtools fdisk exfatprogs gdb-multiarch libunicorn-dev openocd \
	gcc-arm-none-eabi netpbm git u-boot-qemu qemu-system-arm rauc dbus-daemon openssl \
	chromium chromium-driver

.PHONY: interop
interop: all linux
	tools/make/need-packages $(INTEROP_PACKAGES)
	cargo test --package stepstone-interop --no-fail-fast
