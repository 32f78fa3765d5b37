//! Root file systems from mtd-utils, written by us and judged by Linux 6.1: it mounts one, runs a shell
//! from it, writes a file, reboots, and reads the file back.

use std::fs;
use std::path::Path;
use stepstone_board_tests::{Board, geometry};
use stepstone_interop::{linux, program, run, system};
use stepstone_sim::{Config, Fault, Machine, NandImage, NandPart};

#[derive(Clone, Copy)]
enum Kind {
    Jffs2,
    Ubifs,
}

impl Kind {
    fn bootargs(self, part: NandPart) -> String {
        let root = match self {
            Kind::Jffs2 => "root=/dev/mtdblock3 rootfstype=jffs2".to_owned(),
            Kind::Ubifs => {
                format!("ubi.mtd=3,{} root=ubi0:root rootfstype=ubifs", geometry(part).page_size())
            }
        };
        format!("{} {root} rw", linux::CONSOLE)
    }

    /// Makes `folder/root.img`.
    fn make(self, part: NandPart, folder: &Path) {
        let (page, block) = (geometry(part).page_size() as u32, geometry(part).block_size());
        run(program("cp").arg("-a").arg(system::file("root")).arg(folder.join("tree")));
        let tool = |line: String| {
            let mut words = line.split(' ');
            run(program(words.next().unwrap()).args(words).current_dir(folder));
        };
        match self {
            Kind::Jffs2 => tool(format!("mkfs.jffs2 -r tree -l -n -p -s 4096 -e {block} -o root.img")),
            Kind::Ubifs => {
                let volume = "[root]\nmode=ubi\nimage=ubifs\nvol_id=0\nvol_name=root\nvol_flags=autoresize\n";
                fs::write(folder.join("volumes"), volume).unwrap();
                tool(format!(
                    "mkfs.ubifs -r tree -m {page} -e {} -c 1024 -j 1MiB -o ubifs",
                    block - 2 * page
                ));
                tool(format!("ubinize -m {page} -p {block} -o root.img volumes"));
            }
        }
    }
}

/// A root partition of 8 MiB keeps Linux's scan short.
fn mtdparts(part: NandPart) -> String {
    stepstone_storage::partitions::default_mtdparts(geometry(part)).replace("-(root)", "8m(root)")
}

/// The third block of the root partition, which every image spans.
fn bad_block(part: NandPart) -> u32 {
    0x56_0000 / geometry(part).block_size() + 2
}

fn survives_a_reboot(mut board: Board) {
    system::wait_for_shell(&mut board);
    system::command(&mut board, "echo stepping-stone >/kept");
    system::reboot(&mut board);
    assert_eq!(system::command(&mut board, "cat /kept"), "stepping-stone\n");
    let log = board.transcript();
    let complaints = ["ECC error", "jffs2: warning", "Magic bitmask", "CRC", "UBIFS error", "ubi0 error"];
    assert!(!complaints.iter().any(|complaint| log.contains(complaint)), "{log}");
}

fn from_the_shell(kind: Kind, part: NandPart) {
    let folder = tempfile::tempdir().unwrap();
    kind.make(part, folder.path());
    let kernel = system::kernel();
    let mut board = linux::setup(part, "")
        .fault(Fault::BadBlock(bad_block(part)))
        .set("mtdparts", &mtdparts(part))
        .set("bootargs", &kind.bootargs(part))
        .install("kernel", &kernel)
        .prompt();
    board.install("root", &fs::read(folder.path().join("root.img")).unwrap());
    board.power_cycle();
    survives_a_reboot(board);
}

fn from_the_host(kind: Kind, part: NandPart) {
    let folder = tempfile::tempdir().unwrap();
    kind.make(part, folder.path());
    let settings = [
        "nand_ecc=hard".into(),
        format!("mtdparts={}", mtdparts(part)),
        format!("bootargs={}", kind.bootargs(part)),
    ];
    run(stepstone_interop::stepstone()
        .current_dir(&folder)
        .args(["image", "--chip", &part.to_string().to_lowercase(), "--root", "root.img", "-o", "nand.img"])
        .args(["--bad-blocks", &bad_block(part).to_string()])
        .args(settings.iter().flat_map(|setting| ["--set", setting]))
        .arg("--kernel")
        .arg(system::file("Image")));
    let nand = NandImage::File(folder.path().join("nand.img"));
    survives_a_reboot(Board::new(
        Machine::new(Config { nand, relaxed: linux::relaxed_rules(part), ..Config::default() }).unwrap(),
    ));
}

#[test]
fn jffs2_installed_at_the_prompt_survives_a_reboot() {
    from_the_shell(Kind::Jffs2, NandPart::K9F1G08);
}

#[test]
fn ubifs_installed_at_the_prompt_survives_a_reboot() {
    from_the_shell(Kind::Ubifs, NandPart::K9F1208);
}

#[test]
fn jffs2_from_stepstone_image_survives_a_reboot() {
    from_the_host(Kind::Jffs2, NandPart::K9F1208);
}

#[test]
fn ubifs_from_stepstone_image_survives_a_reboot() {
    from_the_host(Kind::Ubifs, NandPart::K9F1G08);
}
