//! Reset to the shell of the BusyBox system.

use crate::Linux;
use crate::barebox::Form;
use crate::conditions::Conditions;
use crate::console::expect_within;
use crate::loaders::{Habit, Loader};
use crate::table::{Report, ms};
use anyhow::{Result, ensure};
use std::time::Duration;
use stepstone_board_tests::Setup;
use stepstone_interop::system;
use stepstone_sim::Until;

/// Linux's own default layout has the root here too, so the peers need no `mtdparts`.
const ROOT_OFFSET: u32 = 0x56_0000;
const LIMIT: Duration = Duration::from_secs(60);

/// A row's name, the root's file, and the kernel's command line.
const SYSTEMS: [(&str, &str, &str); 4] = [
    ("JFFS2", "root.jffs2", "console=ttySAC0 root=/dev/mtdblock3 rootfstype=jffs2 rw"),
    ("UBI", "root.ubi", "console=ttySAC0 ubi.mtd=3 root=ubi0_0 rootfstype=ubifs rw"),
    ("UBI, `quiet`", "root.ubi", "console=ttySAC0 ubi.mtd=3 root=ubi0_0 rootfstype=ubifs rw quiet"),
    (
        "UBI, `quiet lpj=995328`",
        "root.ubi",
        "console=ttySAC0 ubi.mtd=3 root=ubi0_0 rootfstype=ubifs rw quiet lpj=995328",
    ),
];

/// Each system on each loader that can give Linux 6.1 a command line.
pub fn measure(report: &mut Report, loaders: &[Loader]) -> Result<()> {
    let linux = &Linux::from_zimage(system::read("zImage"))?;
    let can = |loader: &&Loader| matches!(loader.habit, Habit::Ours | Habit::CutUBoot | Habit::Barebox(_));
    let loaders: Vec<Loader> = loaders.iter().filter(can).cloned().collect();
    let note = format!(
        "Milliseconds from reset to the shell's prompt on a K9F1G08, at the second boot, because the first also sets the \
         file system up. The kernel is that of `make linux` with networking, {} bytes unpacked. U-Boot gets the \
         zImage, and barebox the Image. vboot and supervivi are left out: this kernel does not read their kind of \
         command line.",
        linux.image.len()
    );
    report.table("Reset to a BusyBox shell", &note, &super::header("Root and arguments", &loaders));
    for (name, root, bootargs) in SYSTEMS {
        let (root, mut row) = (system::read(root), vec![name.to_owned()]);
        for loader in &loaders {
            let conditions = Conditions { bootargs: Some(bootargs), ..Conditions::USUAL };
            row.push(ms(second_boot(loader, conditions, linux, &root)?));
        }
        report.row(&row);
    }
    Ok(())
}

fn second_boot(loader: &Loader, conditions: Conditions, linux: &Linux, root: &[u8]) -> Result<Duration> {
    let mut board = match loader.habit {
        Habit::Ours => loader.board(conditions, &linux.packed)?,
        Habit::Barebox(_) => {
            let loader = Loader { habit: Habit::Barebox(Form::ImageByMemcpy), ..loader.clone() };
            loader.board(conditions, &linux.image)?
        }
        _ => loader.board(conditions, &linux.zimage)?,
    };
    let with_root = Setup::new(conditions.part).set("nand_ecc", "hard").install("root", root).image();
    for (page, raw) in with_root.pages() {
        if page.0 >= ROOT_OFFSET / conditions.part.page_size() as u32 {
            board.nand_mut().set_page(page.0, raw);
        }
    }
    expect_within(&mut board, system::PROMPT, LIMIT)?;
    // JFFS2 goes on to erase the free blocks after it is mounted.
    board.run(&Until::after(Duration::from_secs(4)))?;
    system::command(&mut board, "mount -o remount,ro /");
    board.power_cycle();
    let reset = board.now();
    expect_within(&mut board, system::PROMPT, LIMIT)?;
    ensure!(!board.transcript().contains("ECC error"), "{}", board.transcript());
    Ok(board.now() - reset)
}
