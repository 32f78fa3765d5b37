//! A reader's folder, with the files that the manual's commands name.

use crate::{Block, Page, Runner};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};
use stepstone_board_tests::{example, kernels, loaders};
use stepstone_build::{Loaders, write_output};
use tempfile::TempDir;

const C_PROGRAM: &str = "int _start(int argc, char **argv) { return argc - 1; }\n";

/// A scratch folder with sample files and what `make` builds, and with `stepstone` on the `PATH`.
pub struct Desk(TempDir);

impl Desk {
    /// Runs `runner`'s blocks of `page` in order, at one desk, with the program at `stepstone`. The folder `linux`, if
    /// given, has real kernels to use instead of the samples. Returns how many blocks there were.
    pub fn run_page(page: &Page, runner: Runner<'static>, stepstone: &Path, linux: Option<&Path>) -> usize {
        let mut desk = None;
        let run = |block| desk.get_or_insert_with(|| Self::new(stepstone, linux)).run(page, block);
        page.blocks_for(runner).map(run).count()
    }

    fn new(stepstone: &Path, linux: Option<&Path>) -> Self {
        let desk = Self(TempDir::new().unwrap());
        let (Loaders { small, full, file }, program) = (loaders(), example("hello"));
        for (stem, flat, elf) in [
            ("build/stepstone", &small.flat, &small.elf),
            ("build/stepstone-full", file, &full.elf),
            ("program", &program.flat, &program.elf),
        ] {
            desk.put(&format!("{stem}.bin"), flat);
            desk.put(&format!("{stem}.elf"), elf);
        }
        symlink(stepstone, desk.0.path().join("build/stepstone")).unwrap();
        for (name, sample) in [
            ("zImage", kernels::zimage(100_000)),
            ("Image", kernels::raw_image(100_000)),
            ("initramfs.cpio.gz", kernels::noise(1000)),
        ] {
            desk.put(name, &linux.map_or(sample, |linux| fs::read(linux.join(name)).unwrap()));
        }
        desk.put("root.jffs2", &kernels::noise(200_000));
        desk.put("main.c", C_PROGRAM.as_bytes());
        desk
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        write_output(&self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, page: &Page, block: &Block) {
        for file in block.text.split_whitespace().filter_map(|word| word.strip_prefix("build/examples/")) {
            let (name, kind) = file.split_once('.').unwrap();
            let firmware = example(name);
            self.put(
                &format!("build/examples/{file}"),
                if kind == "elf" { &firmware.elf } else { &firmware.flat },
            );
        }
        let path = format!("{}/build:{}:/usr/sbin", self.0.path().display(), env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-euxo", "pipefail", "-c", &block.text]).current_dir(&self.0).env("PATH", path);
        let done = shell.stdin(Stdio::null()).output().unwrap();
        let [output, remarks] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));

        assert!(done.status.success(), "{}: {}\n{output}\n{remarks}", page.path, done.status);
    }
}
