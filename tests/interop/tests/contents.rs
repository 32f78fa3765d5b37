//! The checks of an install, given what the usual tools make when they are used rightly and wrongly.

use std::fs;
use stepstone_checks::kernel::{Inside, Linux};
use stepstone_checks::pack::{KernelFiles, Repacking};
use stepstone_checks::{Delivery, known};
use stepstone_formats::image::FileSystem;
use stepstone_image::{NandImage, pack_kernel, repack_kernel, with_workspace};
use stepstone_interop::{linux, program, run};
use stepstone_io::text::Shown;
use stepstone_nand::ecc::Order;
use stepstone_nand::{Block, Geometry, mark_bad};
use stepstone_storage::settings::Settings;
use tempfile::TempDir;

const LARGE: Geometry = Geometry::K9F1G08;
const SMALL: Geometry = Geometry::K9F1208;

/// A folder with the reference kernel, and a `tree` to make roots of.
struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        let bench = Self(TempDir::new().unwrap());
        for file in [linux::image(), linux::zimage()] {
            fs::copy(&file, bench.0.path().join(file.file_name().unwrap())).unwrap();
        }
        bench.make("mkdir -p tree/sbin tree/dev; head -c 600000 zImage >tree/sbin/init; touch out");
        bench.make("mkdir tree/lib; tail -c 100000 zImage | split -b 100 - tree/lib/; touch out");
        bench
    }

    /// Runs a script, and gives the file `out`.
    fn make(&self, script: &str) -> Vec<u8> {
        run(program("sh").args(["-ec", &format!("rm -f out; {script}")]).current_dir(&self.0));
        fs::read(self.0.path().join("out")).unwrap()
    }

    fn ubi(&self, mkfs: &str, volume: &str, ubinize: &str) -> Vec<u8> {
        let volumes = format!(r"[v]\nmode=ubi\nimage=fs\nvol_id=0\nvol_name=system\n{volume}\n");
        self.make(&format!(
            "mkfs.ubifs -r tree {mkfs} -o fs; printf '{volumes}' >ini; ubinize {ubinize} -o out ini"
        ))
    }
}

/// All that is said of installing these files on a blank chip, or why they are refused.
fn verdict(chip: &mut NandImage, set: &[(&str, &str)], files: &[(&str, &[u8])]) -> String {
    let (mut settings, mut delivery) = (Settings::new(), Delivery::default());
    let geometry = stepstone_nand::Chip::geometry(chip);
    settings.reset(geometry);
    set.iter().for_each(|(name, value)| known::assign(&mut settings, name, value, geometry).unwrap());
    let review = with_workspace(|workspace| {
        for (name, file) in files {
            delivery.add(chip, &settings, name, (file, file.len() as u32), workspace)?;
        }
        delivery.review(chip, &settings, workspace)
    });
    match review {
        Ok(review) => {
            review.remarks.iter().map(|remark| format!("{}{}\n", remark.prefix(), Shown(remark))).collect()
        }
        Err(error) => format!("refused: {}", Shown(error)),
    }
}

fn of_root(geometry: Geometry, root: &[u8]) -> String {
    verdict(&mut NandImage::new(geometry), &[("nand_ecc", "hard")], &[("root", root)])
}

fn of_kernel(kernel: &[u8]) -> String {
    verdict(&mut NandImage::new(LARGE), &[], &[("kernel", kernel)])
}

#[track_caller]
fn assert_says(verdict: String, parts: &[&str]) {
    assert!(parts.iter().all(|part| verdict.contains(part)), "{parts:?} is not in: {verdict}");
}

fn linux_in(file: &[u8]) -> Linux {
    match with_workspace(|workspace| stepstone_checks::kernel::examine(file, "", workspace)).unwrap().inside {
        Inside::Linux(linux) => linux,
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_reference_kernel_tells_what_it_was_built_with_in_every_form() {
    let bench = Bench::new();
    let linux = linux_in(&bench.make("cp Image out"));
    assert!(linux.version.starts_with("6.1.") && linux.obeys_mtdparts && linux.has_flash_driver);
    assert_eq!((linux.machines.as_slice(), linux.file_systems.len()), (&[1999][..], 2));
    assert!([FileSystem::Jffs2, FileSystem::Ubi].iter().all(|system| linux.file_systems.contains(system)));
    let flash = linux.flashes(1999).next().unwrap();
    assert_eq!(
        (flash.order, &*flash.partitions[3].name, flash.partitions[3].start),
        (Some(Order::Hard), "root", 0x56_0000)
    );

    let mkimage = "mkimage -A arm -a 30008000 -e 30008000";
    for script in [
        "cp zImage out".to_owned(),
        format!("{mkimage} -C none -d zImage out"),
        "mkimage -A arm -T kernel_noload -C none -a 0 -e 0 -d zImage out".into(),
        format!("(head -c 999999 Image | gzip -1; tail -c +1000000 Image | gzip -1) >k; {mkimage} -d k out"),
        format!(
            "(head -c 999999 Image | lz4; tail -c +1000000 Image | lz4 -l) >k; {mkimage} -C lz4 -d k out"
        ),
    ] {
        assert_eq!(linux_in(&bench.make(&script)), linux, "{script}");
    }
}

#[test]
fn a_kernel_that_would_not_start_is_refused_with_the_remedy() {
    let bench = Bench::new();
    let mkimage = "mkimage -A arm -a 30008000 -e 30008000";
    for (script, remedy) in [
        (format!("{mkimage} -d zImage out"), "use mkimage -C none"),
        (format!("gzip -1 <zImage >k; {mkimage} -C none -d k out"), "use mkimage -C gzip"),
        (format!("lz4 <Image >k; {mkimage} -C gzip -d k out"), "use mkimage -C lz4"),
        (format!("zstd -1 <Image >k; {mkimage} -C none -d k out"), "still packed with zstd"),
        (format!("gzip -1 <Image | head -c 900000 >k; {mkimage} -d k out"), "cut short"),
        (format!("{mkimage} -C none -d zImage k; {mkimage} -C none -d k out"), "is a uImage"),
        ("mkimage -a 30008000 -e 30008000 -C none -d zImage out".into(), "not for this processor"),
        ("mkimage -A arm -C none -d zImage out".into(), "outside free RAM"),
        ("mkimage -A arm -C none -a 30008000 -e 30008040 -d Image out".into(), "-a 30008000 -e 30008000"),
        ("mkimage -A arm -C none -a 31000000 -e 31000000 -d Image out".into(), "-a 30008000 -e 30008000"),
        ("gzip -1 <zImage >out".into(), "packed with gzip; unpack it"),
        ("head -c 2500000 Image >out".into(), "cut short"),
        ("cp zImage out; dd if=/dev/zero of=out bs=4k seek=100 count=1 conv=notrunc".into(), "damaged"),
    ] {
        assert_says(of_kernel(&bench.make(&script)), &["refused", remedy]);
    }
}

#[test]
fn a_zimage_of_any_compression_is_repacked_as_the_image_within_it() {
    let bench = Bench::new();
    let (zimage, image) = (bench.make("cp zImage out"), bench.make("cp Image out"));
    let repack = |kernel: &[u8], room| repack_kernel(KernelFiles::alone(kernel), room).unwrap();
    let packed = pack_kernel(&image).unwrap();
    assert!(repack(&zimage, 4 << 20) == (packed.clone(), Some(Repacking::Done)));
    assert!(matches!(repack(&zimage, 1 << 20), (same, Some(Repacking::Declined(_))) if same == zimage));

    // Building a kernel for each would take minutes, so the stream in this one is replaced, and its length kept.
    let start = zimage.windows(4).rposition(|magic| magic == b"\x02\x21\x4C\x18").unwrap();
    for packer in ["gzip -6", "xz -0 --check=crc32 --arm --lzma2=preset=0", "lzma -0", "lzop -7"] {
        let (stream, mut other) = (bench.make(&format!("{packer} <Image >out")), zimage.clone());
        other[start..][..stream.len()].copy_from_slice(&stream);
        assert!(repack(&other, 4 << 20).0 == packed, "{packer}");
    }
}

#[test]
fn a_root_brings_its_own_command_line() {
    let bench = Bench::new();
    let jffs2 = "root=/dev/mtdblock3 rootfstype=jffs2 rw console";
    assert_says(of_root(LARGE, &bench.make("mkfs.jffs2 -r tree -n -e 128KiB -o out")), &[jffs2]);
    assert_says(of_root(SMALL, &bench.make("mkfs.jffs2 -r tree -n -p -e 16KiB -o out")), &[jffs2]);
    let summed = "mkfs.jffs2 -r tree -n -e 128KiB -o fs; sumtool -n -e 128KiB -i fs -o out";
    assert_says(of_root(LARGE, &bench.make(summed)), &[jffs2]);
    for (geometry, mkfs, ubinize, offset) in [
        (LARGE, "-m 2048 -e 124KiB -c 900", "-m 2048 -p 128KiB", 2048),
        (LARGE, "-m 2048 -e 126KiB -c 900", "-m 2048 -s 512 -p 128KiB", 512),
        (SMALL, "-m 512 -e 15KiB -c 4000", "-m 512 -p 16KiB", 512),
    ] {
        let line = format!("ubi.mtd=3,{offset} root=ubi0:system rootfstype=ubifs rw console");
        assert_says(of_root(geometry, &bench.ubi(mkfs, "vol_flags=autoresize", ubinize)), &[&line]);
    }
    assert_says(of_root(LARGE, &bench.make("mkfs.cramfs tree out")), &["rootfstype=cramfs ro"]);
    let with_linuxrc = bench.make("ln -s sbin/init tree/linuxrc; mkfs.jffs2 -r tree -n -e 128KiB -o out");
    assert_says(of_root(LARGE, &with_linuxrc), &["init=/linuxrc"]);
}

#[test]
fn a_root_that_would_not_mount_is_refused_with_the_remedy() {
    let bench = Bench::new();
    bench.make("mkfs.jffs2 -r tree -n -e 128KiB -o good; touch out");
    for (script, remedy) in [
        ("mkfs.jffs2 -r tree -n -e 16KiB -o out", "-e 128KiB"),
        ("mkfs.jffs2 -r tree -n -o out", "-e 128KiB"),
        ("mkfs.jffs2 -r tree -n -e 256KiB -o out", "-e 128KiB"),
        ("mkfs.jffs2 -r tree -n -b -e 128KiB -o out", "big-endian"),
        ("mkfs.jffs2 -r tree -n -s 16384 -e 128KiB -o out", "-s above 4096"),
        ("head -c 200000 good >out", "cut short"),
        ("head -c 131072 good >out", "cut short"),
        ("cp good out; printf xxxx | dd of=out bs=1 seek=9000 conv=notrunc", "damaged at 0x"),
        ("bzip2 <good >out", "bzip2"),
        ("zstd <good >out", "zstd"),
        ("lz4 <good >out", "lz4"),
        ("lzma -0 <good >out", "lzma"),
        ("xz -0 <good >out", "xz"),
        ("tar cf out tree", "tar archive"),
        ("echo '<html><h1>404 Not Found</h1></html>' >out", "text"),
        ("mkfs.ubifs -r tree -m 2048 -e 124KiB -c 900 -o out", "ubinize"),
        ("mkfs.cramfs tree fs; head -c 300000 fs >out", "cut short"),
    ] {
        assert_says(of_root(LARGE, &bench.make(script)), &["refused", remedy]);
    }
    let (mkfs, grows, ubinize) = ("-m 2048 -e 124KiB -c 900", "vol_flags=autoresize", "-m 2048 -p 128KiB");
    for (mkfs, volume, ubinize, remedy) in [
        (mkfs, "vol_size=180MiB", ubinize, "good blocks"),
        (mkfs, "", ubinize, "autoresize"),
        (mkfs, grows, "-m 2048 -s 512 -p 128KiB", "mkfs.ubifs -m 2048 -e 129024"),
        ("-m 512 -e 15KiB -c 900", grows, "-m 512 -p 16KiB", "ubinize -p 128KiB -m 2048"),
        ("-m 2048 -e 252KiB -c 900", grows, "-m 2048 -p 256KiB", "ubinize -p 128KiB -m 2048"),
        ("-m 4096 -e 120KiB -c 900", grows, "-m 4096 -p 128KiB", "ubinize -p 128KiB -m 2048"),
    ] {
        assert_says(of_root(LARGE, &bench.ubi(mkfs, volume, ubinize)), &["refused", remedy]);
    }
    let ubi = bench.ubi(mkfs, grows, ubinize);
    for missing in [1000, 128 << 10] {
        assert_says(of_root(LARGE, &ubi[..ubi.len() - missing]), &["refused", "cut short"]);
    }

    let mut chip = NandImage::new(LARGE);
    mark_bad(&mut chip, Block(44)).unwrap();
    assert_says(
        verdict(&mut chip, &[], &[("root", &bench.make("mkfs.cramfs tree out"))]),
        &["refused", "bad blocks"],
    );
}

#[test]
fn a_doubtful_root_is_warned_of() {
    let bench = Bench::new();
    assert_says(
        of_root(LARGE, &bench.make("mkfs.jffs2 -r tree -e 128KiB -o out")),
        &["warning", "without -n"],
    );
    let wrong_folder = bench.make("mkdir up; cp -r tree up; mkfs.jffs2 -r up -n -e 128KiB -o out");
    assert_says(of_root(LARGE, &wrong_folder), &["warning", "right folder"]);
    let (kernel, cramfs) = (bench.make("cp zImage out"), bench.make("mkfs.cramfs tree out"));
    let both = verdict(&mut NandImage::new(LARGE), &[], &[("kernel", &kernel), ("root", &cramfs)]);
    assert_says(both, &["warning", "cannot mount a cramfs"]);
    assert_says(verdict(&mut NandImage::new(LARGE), &[], &[("root", &cramfs)]), &["warning", "set nand_ecc"]);
}

#[test]
fn what_the_user_set_stays_with_a_word_if_it_cannot_work() {
    let bench = Bench::new();
    let kernel = bench.make("cp Image out");
    let ubi = bench.ubi("-m 2048 -e 124KiB -c 900", "vol_flags=autoresize", "-m 2048 -p 128KiB");
    let with = |set: &[_]| verdict(&mut NandImage::new(LARGE), set, &[("kernel", &kernel), ("root", &ubi)]);
    assert_says(with(&[]), &["files: nand_ecc=hard", "files: bootargs="]);
    assert_says(
        with(&[("nand_ecc", "soft"), ("machid", "16a")]),
        &["kernel needs hard", "kernel needs 0x7cf"],
    );
    for (bootargs, word) in [
        ("ubi.mtd=3 root=ubi0:system rootfstype=ubifs", "header offset"),
        ("ubi.mtd=2,2048 root=ubi0:system rootfstype=ubifs", "no ubi.mtd="),
        ("ubi.mtd=root,2048 root=ubi0:rootfs rootfstype=ubifs", "its volume"),
        ("ubi.mtd=3,2048 root=ubi0:system", "rootfstype="),
        ("ubi.mtd=3,2048 root=ubi0:system rootfstype=ubifs init=/linuxrc", "that it lacks"),
    ] {
        assert_says(with(&[("bootargs", bootargs)]), &["bootargs stays", word]);
    }
    assert_eq!(
        with(&[("nand_ecc", "hard"), ("bootargs", "ubi.mtd=root,2048 root=ubi0_0 rootfstype=ubifs")]),
        ""
    );
}

#[test]
fn a_machine_number_that_came_with_the_board_follows_the_kernel() {
    let kernel = Bench::new().make("cp Image out");
    let with = |set: &[_]| verdict(&mut NandImage::new(LARGE), set, &[("kernel", &kernel)]);
    assert_says(with(&[("board", "tq2440")]), &["files: machid=0x7cf"]);
    assert_says(with(&[("board", "tq2440"), ("machid", "0xa8")]), &["machid stays"]);
}

#[test]
fn a_kernel_that_ignores_mtdparts_gets_no_slots_and_no_other_layout() {
    let kernel = Bench::new().make(r"LC_ALL=C sed 's/mtdparts=/xxxparts=/g' Image >out");
    let with =
        |mtdparts| verdict(&mut NandImage::new(LARGE), &[("mtdparts", mtdparts)], &[("kernel", &kernel)]);
    assert!(!with("nand:5m@0x60000(kernel),-(root)").contains("warning"));
    assert_says(with("nand:8m@0x60000(kernel),-(root)"), &["warning", "root at 0x560000"]);
    assert_says(
        with("nand:5m@0x60000(kernel_a),9m(root_a),5m(kernel_b),9m(root_b)"),
        &["refused", "two slots"],
    );
}
