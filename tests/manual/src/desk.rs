//! A reader's folder, with the files that the manual's commands name.

use crate::{Block, Page, Runner};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};
use stepstone_board_tests::{example, kernels, loaders, roots};
use stepstone_build::{Loaders, write_output};
use tempfile::TempDir;

const C_PROGRAM: &str = "int _start(int argc, char **argv) { return argc - 1; }\n";

/// A scratch folder with sample files and what `make` builds, and with `stepstone` on the `PATH`.
pub struct Desk(TempDir);

impl Desk {
    /// Runs `runner`'s blocks of `page` in order, at one desk, with the program at `stepstone`. Returns how many there
    /// were.
    ///
    /// The folder `system`, if given, has a real kernel and root to use instead of the samples. Then the page's plain
    /// blocks run too if it has a recipe for a system, and each image that such a recipe makes must boot to a shell.
    pub fn run_page(page: &Page, runner: Runner<'static>, stepstone: &Path, system: Option<&Path>) -> usize {
        let has_recipe =
            system.is_some() && page.blocks.iter().any(|block| systems_made(block).next().is_some());
        let is_due = |block: &&Block| {
            block.runner() == Some(runner) || (has_recipe && block.runner() == Some(Runner::Host))
        };
        let mut desk = None;
        let run = |block| {
            let desk = desk.get_or_insert_with(|| Self::new(stepstone, system));
            desk.run(page, block);
            systems_made(block).filter(|_| has_recipe).for_each(|image| desk.boot_to_shell(page, image));
        };
        page.blocks.iter().filter(is_due).map(run).count()
    }

    fn boot_to_shell(&self, page: &Page, image: &str) {
        // Linux 6.1 breaks this one rule on small pages.
        let text =
            format!("stepstone run --nand {image} --relax nand-read-ahead --until 'linux# ' --limit 60");
        let log = self.run(page, &Block { fence: String::new(), text });
        let complaints = [
            "ECC error",
            "ecc error",
            "jffs2: warning",
            "Empty flash",
            "Magic bitmask",
            "UBIFS error",
            "ubi0 error",
        ];
        assert!(
            !complaints.iter().any(|complaint| log.contains(complaint)),
            "{}: {image}:\n{log}",
            page.path
        );
    }

    fn new(stepstone: &Path, system: Option<&Path>) -> Self {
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
        for (name, real, sample) in [
            ("zImage", "zImage", kernels::zimage(100_000)),
            ("Image", "Image", kernels::raw_image(100_000)),
            ("initramfs.cpio.gz", "root.cpio.gz", kernels::noise(1000)),
            ("root.jffs2", "root.jffs2", roots::jffs2(50 << 12)),
        ] {
            desk.put(name, &system.map_or(sample, |system| fs::read(system.join(real)).unwrap()));
        }
        system.inspect(|system| symlink(system.join("root"), desk.0.path().join("root")).unwrap());
        desk.put("main.c", C_PROGRAM.as_bytes());
        desk
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        write_output(&self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, page: &Page, block: &Block) -> String {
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
        output.into_owned()
    }
}

/// The images that a block fills with a kernel and something to run.
fn systems_made(block: &Block) -> impl Iterator<Item = &str> {
    let is_recipe = |line: &&str| {
        line.starts_with("stepstone image") && (line.contains("--root") || line.contains("--initrd"))
    };
    block.lines().filter(is_recipe).filter_map(|line| line.split_once(" -o ")?.1.split(' ').next())
}
