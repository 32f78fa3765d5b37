//! The commands that describe the NAND chip and what is in it.

use crate::board::Board;
use crate::board::console::{Hex, Size};
use crate::commands::watch::watched;
use crate::commands::{Args, Failure};
use crate::{errors, print, println};
use core::ops::Range;
use stepstone_formats::image::{self, Kind};
use stepstone_nand::wear;
use stepstone_nand::{self as nand, Chip, Condition, PageBuffer};
use stepstone_storage::partitions::{Area, Role, Table, default_mtdparts};
use stepstone_storage::settings::{self, Settings};
use stepstone_storage::stored_kernel;

errors! {
    enum Error {
        DataLost => "some data is lost; install it again",
        Layout => "use setenv mtdparts nand:SIZE(NAME),... or mtdparts default",
    }
}

pub fn info(board: &mut Board) -> Result<(), Failure> {
    let chip = board.flash.chip()?;
    let geometry = chip.geometry();
    println!("NAND {}, ID {}", Size(geometry.size()), Hex(u32::from_be_bytes(chip.id())));
    println!("  page size: {}\n  spare size: {}", geometry.page_size(), geometry.spare_size());
    println!("  block size: {}\n  blocks: {}", geometry.block_size(), geometry.blocks());
    println!("  writes use {} ECC", board.settings.ecc_order()?.name());
    Ok(())
}

pub fn bad_blocks(board: &mut Board) -> Result<(), Failure> {
    let count = list_bad(board.flash.chip()?, 0..u32::MAX, " ")?;
    println!("{} bad blocks", count);
    Ok(())
}

/// Prints the offset of each bad block in `range` after `label`, and counts them.
pub fn list_bad(chip: &mut dyn Chip, range: Range<u32>, label: &str) -> Result<u32, Failure> {
    let mut count = 0;
    for block in nand::blocks(chip, range) {
        let condition = chip.condition(block)?;
        if condition != Condition::Good {
            let doubt = if condition == Condition::Doubtful { " (doubtful)" } else { "" };
            println!("{}{} {}", label, doubt, Hex(chip.geometry().block_offset(block)));
            count += 1;
        }
    }
    Ok(count)
}

/// Reads everything that is in use, and says how much repair it needed.
pub fn health(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(2)?;
    let only = args.get(1).map(|name| board.partition(name)).transpose()?;
    let mut sound = true;
    let table = Table::of(&board.settings, board.flash.geometry())?;
    let chip = board.flash.chip()?;
    for partition in table.partitions() {
        let area = partition.area;
        if only.is_some_and(|only| only.end <= area.start || area.end <= only.start) {
            continue;
        }
        let found = watched(|watcher| wear::scan(chip, area.range(), watcher))?;
        sound &= found.unreadable_pages == 0;
        println!("{}: {}", partition.name, found);
        if let Some(offset) = found.unchecked_flip {
            println!("  {}", nand::wear::UncheckedFlip(offset));
            sound = false;
        }
        if area.role == Role::Kernel && found.used_blocks > 0 {
            sound &= describe_kernel(chip, area);
        }
    }
    if only.is_none_or(|area| area.role == Role::Settings) {
        println!("Settings: {}", settings::load(chip, &mut Settings::new()));
    }
    if sound { Ok(()) } else { Err(Error::DataLost.into()) }
}

/// Reads the kernel in `area` through, says what it is, and returns whether it is sound or absent.
pub fn describe_kernel(chip: &mut dyn Chip, area: Area) -> bool {
    let found = stored_kernel::check(chip, area.range());
    match found {
        Ok((kind, length)) => println!("  kernel: {} of {} bytes", kind.name(), length),
        Err(error) => println!("  no kernel: {}", error),
    }
    // The full loader may have borrowed the end of a partition that has no kernel yet.
    matches!(found, Ok(_) | Err(stored_kernel::Error::Image(image::Error::NotAKernel(Kind::Blank))))
}

/// Prints the page that holds `offset` as it is, without ECC.
pub fn dump(board: &mut Board, offset: u32, with_data: bool) -> Result<(), Failure> {
    let chip = board.flash.chip()?;
    let (geometry, mut buffer) = (chip.geometry(), PageBuffer::erased());
    let page = geometry.page_at(offset);
    chip.read_raw(page, &mut buffer)?;
    println!("Page at {}:", Hex(geometry.page_offset(page)));
    if with_data {
        rows(buffer.data(geometry));
    }
    println!("OOB:");
    rows(buffer.spare(geometry));
    Ok(())
}

fn rows(bytes: &[u8]) {
    for (index, &byte) in bytes.iter().enumerate() {
        print!(" {:02x}{}", u32::from(byte), if index % 16 == 15 { "\n" } else { "" });
    }
}

pub fn mtdparts(board: &mut Board, args: &Args) -> Result<(), Failure> {
    match args.get(0) {
        None => {}
        Some("default") => {
            super::env::set_variable(board, "mtdparts", default_mtdparts(board.flash.geometry()))?;
        }
        Some(_) => return Err(Error::Layout.into()),
    }
    let table = board.partitions()?;
    println!("#\toffset   size     name");
    for (index, partition) in table.partitions().iter().enumerate() {
        println!(
            "{}\t{} {} {}",
            index,
            Hex(partition.area.start),
            Hex(partition.area.size()),
            partition.name
        );
    }
    Ok(())
}
