//! What each feature adds to the boot of the reference kernel.

use crate::Linux;
use crate::table::{Report, ms};
use anyhow::{Result, ensure};
use std::fs;
use std::time::Duration;
use stepstone_board_tests::{Setup, fit};
use stepstone_checks::pack::KernelFiles;
use stepstone_formats::image::{LINUX_ADDRESS, uimage};
use stepstone_interop::{program, run};
use stepstone_sim::{NandPart, Stop, Until};

const PARTS: [NandPart; 2] = [NandPart::K9F1G08, NandPart::K9F1208];

/// A row's name, and what it puts on a board.
type Case<'a> = (&'a str, &'a dyn Fn(Setup) -> Setup);

/// The plain boot, and then one feature at a time.
pub fn measure(report: &mut Report, linux: &Linux) -> Result<()> {
    let (tree, initrd) = (device_tree()?, stepstone_interop::system::read("root.cpio.gz"));
    let note = format!(
        "Milliseconds from reset to the unpacked reference kernel, and in brackets how many more than the plain boot \
         takes. The device tree has {} bytes and the initrd {}. A trial saves its count before it starts the kernel.",
        tree.len(),
        initrd.len()
    );
    let joined = |initrd, tree| {
        stepstone_image::repack_kernel(KernelFiles { kernel: &linux.image, initrd, tree }, u32::MAX)
    };
    let (with_tree, with_initrd) = (joined(None, Some(&tree))?.0, joined(Some(&initrd), None)?.0);
    let plain = |setup: Setup| setup.install("kernel", &linux.packed);
    let two_slots = |setup: Setup| setup.two_slots().install("kernel_a", &linux.packed);
    let cases: [Case; _] = [
        ("The plain boot", &plain),
        ("With saved settings", &|setup| plain(setup.set("nand_ecc", "hard"))),
        ("With a device tree", &|setup| setup.install("kernel", &with_tree)),
        ("With an initrd", &|setup| setup.install("kernel", &with_initrd)),
        ("With two slots", &two_slots),
        ("With two slots, on trial", &|setup| two_slots(setup).set("upgrade_available", "1")),
        ("With `bootcmd` set to `echo; bootnand`", &|setup| plain(setup.set("bootcmd", "echo; bootnand"))),
    ];
    table(report, "What each feature adds", &note, &cases, linux)?;

    let note = "Milliseconds from reset to the unpacked reference kernel, on a board with two slots. Each file holds \
                the same LZ4 data. A FIT image needs the full loader, whose start is included.";
    let files = [("kernel", &linux.packed[uimage::HEADER_SIZE..])];
    let cases: [Case; _] = [
        ("A uImage with a CRC", &two_slots),
        ("A FIT image with SHA-256", &|setup| setup.two_slots().install("kernel_a", &fit::unsigned(&files))),
        ("A signed FIT image, on a board with the key", &|setup| {
            setup.two_slots().set("trusted_key", fit::KEY).install("kernel_a", &fit::signed(&files))
        }),
    ];
    table(report, "With a signature", note, &cases, linux)
}

/// A row for each case, compared with the first.
fn table(report: &mut Report, title: &str, note: &str, cases: &[Case], linux: &Linux) -> Result<()> {
    report.table(title, note, &["Boot", "K9F1G08", "K9F1208"]);
    let mut first = [None; PARTS.len()];
    for (name, prepare) in cases {
        let mut row = vec![name.to_string()];
        for (part, first) in PARTS.into_iter().zip(&mut first) {
            let mut board = prepare(Setup::new(part)).start();
            let stop = board.run(&Until::after(Duration::from_secs(5)).pc(LINUX_ADDRESS))?;
            let is_whole = board.physical_memory(LINUX_ADDRESS, linux.image.len()) == linux.image;
            ensure!(stop == Stop::Pc(LINUX_ADDRESS) && is_whole, "{name}: no boot\n{}", board.transcript());
            let time = board.now();
            let more = first.map(|first: Duration| (time.as_secs_f64() - first.as_secs_f64()) * 1e3);
            row.push(ms(time) + &more.map_or(String::new(), |more| format!(" ({more:+.1})")));
            first.get_or_insert(time);
        }
        report.row(&row);
    }
    Ok(())
}

/// A tree with about as many devices as a real board's.
fn device_tree() -> Result<Vec<u8>> {
    let device = |number: u32| {
        let address = 0x5000_0000 + (number << 14);
        format!(
            r#"device@{address:x} {{ compatible = "samsung,s3c2440-device"; reg = <{address:#x} 0x4000>;
               interrupts = <1 28 {number} 4>; status = "okay"; }};"#
        )
    };
    let devices: String = (0..64).map(device).collect();
    let folder = tempfile::TempDir::new()?;
    let [source, tree] = ["board.dts", "board.dtb"].map(|name| folder.path().join(name));
    fs::write(&source, format!("/dts-v1/; / {{ #address-cells = <1>; #size-cells = <1>; {devices} }};"))?;
    run(program("dtc").arg("-o").args([&tree, &source]));
    Ok(fs::read(tree)?)
}
