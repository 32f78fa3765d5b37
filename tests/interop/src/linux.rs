//! The reference kernel that `make linux` builds, and a board to run it on.

use std::fs;
use std::path::PathBuf;
use stepstone_board_tests::Setup;
use stepstone_sim::{NandPart, Rule};

/// The one rule that Linux 6.1 breaks, and only on small pages: see docs/emulators.md.
pub fn relaxed_rules(part: NandPart) -> Vec<Rule> {
    Vec::from_iter((part == NandPart::K9F1208).then_some(Rule::NandReadAhead))
}

/// A board for Linux 6.1, which reads and writes flash with the ECC in the hardware's order.
pub fn setup(part: NandPart, arguments: &str) -> Setup {
    Setup::new(part)
        .config(|config| config.relaxed = relaxed_rules(part))
        .set("nand_ecc", "hard")
        .set("bootargs", &format!("{CONSOLE} {arguments}"))
}

/// The kernel argument that puts its log on UART0.
pub const CONSOLE: &str = "console=ttySAC0,115200";

/// `kernel` and the [`initramfs`] in one uImage. A raw kernel is compressed with LZ4.
pub fn with_initramfs(kernel: PathBuf) -> Vec<u8> {
    let [kernel, initramfs] = [kernel, initramfs()].map(|path| fs::read(path).unwrap());
    stepstone_image::pack_kernel_with(&kernel, Some(&initramfs)).expect("the reference kernel is accepted")
}

/// The kernel, uncompressed.
pub fn image() -> PathBuf {
    built("Image")
}

/// The kernel that unpacks itself.
pub fn zimage() -> PathBuf {
    built("zImage")
}

/// An initial RAM disk that holds only the program in tools/linux/init.
pub fn initramfs() -> PathBuf {
    built("initramfs.cpio.gz")
}

pub(crate) fn built(name: &str) -> PathBuf {
    let path = stepstone_build::workspace().join("build/linux").join(name);
    assert!(path.exists(), "{} is missing; run `make linux`", path.display());
    path
}
