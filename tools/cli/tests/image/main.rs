//! `stepstone image` and `stepstone inspect`, as a user runs them.

mod contents;
mod inspect;
mod output;
mod refusals;
mod wear;

use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use stepstone_board_tests::roots;
use stepstone_image::NandImage;

/// A device tree: the header, an empty list of reserved memory, and a root node with nothing in it.
const TREE: [u32; 18] = [0xD00D_FEED, 72, 56, 72, 40, 17, 16, 0, 0, 16, 0, 0, 0, 0, 1, 0, 2, 9];

/// A directory with a kernel of each kind and a root image.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let mut zimage = noise(200_000);
        zimage[0x24..0x30]
            .copy_from_slice([0x016F_2818, 0, 200_000_u32].map(u32::to_le_bytes).as_flattened());
        desk.put("zImage", &zimage);
        desk.put("Image", &[&0xEE10_9F10_u32.to_le_bytes()[..], &noise(999).repeat(300)].concat());
        desk.put("initrd", &noise(5000));
        desk.put("root.jffs2", &roots::jffs2(3 << 12));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn run(&self, line: &str) -> Output {
        Command::new(env!("CARGO_BIN_EXE_stepstone"))
            .args(line.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    fn succeeds(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn fails(&self, line: &str, reason: &str) {
        let output = self.run(line);
        let said = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
        assert!(matches!(output.status.code(), Some(1 | 2)) && said.contains(reason), "{line}: {said}");
    }

    fn inspect(&self, name: &str) -> Value {
        serde_json::from_slice(&self.run(&format!("inspect --json {name}")).stdout).unwrap()
    }

    /// Builds an image for the smallest chip, which is the quickest, and inspects it.
    fn image(&self, options: &str) -> Value {
        self.succeeds(&format!("image --chip k9f1208 {options} -o nand.img"));
        self.inspect("nand.img")
    }

    /// Changes the cells of that image, and inspects it again.
    fn wear(&self, change: impl FnOnce(&mut NandImage)) -> Value {
        let mut image = NandImage::open(&self.path("nand.img")).unwrap();
        change(&mut image);
        image.save(&self.path("nand.img")).unwrap();
        self.inspect("nand.img")
    }
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn holds(report: &Value, partition: usize) -> &Value {
    &report["partitions"][partition]["holds"]
}
