//! The `nand` command's forms that move data, in U-Boot's syntax.

use super::{flash_info, flash_read, loader_slots, takeover};
use crate::board::Board;
use crate::board::console::{self, Hex, Progress};
use crate::commands::watch::watched;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use core::ops::Range;
use stepstone_formats::image::Kind;
use stepstone_io::number::hex;
use stepstone_nand::{self as nand, Chip, Method, Page, PageBuffer, WriteError, Writer};
use stepstone_storage::partitions::{Area, FIXED_END, Role, Table, loader_area, settings_areas};

errors! {
    enum Error {
        Yaffs1 => "YAFFS1 is not supported; download a JFFS2 image and install root",
        NoTable => "no table is needed: each block's own mark is read; see nand bad",
        Unset => "a variable in this line has no value, so flash is left alone; see printenv",
        TooLong(room: u32) => "only {:#x} bytes are there",
        ScrubRange => "scrub needs OFFSET SIZE, and no install needs it; nand erase is the safe way",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "nand",
        usage: "nand info|bad\n\
                nand health [PARTITION]\n\
                nand dump[.oob] OFFSET\n\
                nand read[.e] ADDRESS OFFSET|PARTITION [SIZE]\n\
                nand write[.e|.yaffs] ADDRESS OFFSET|PARTITION [SIZE]\n\
                nand read.raw|write.raw ADDRESS OFFSET [PAGES]\n\
                nand erase [clean] [OFFSET|PARTITION [SIZE]]\n\
                nand markbad OFFSET\n\
                nand scrub OFFSET SIZE|PARTITION",
        help: "inspect, read, write or erase NAND flash\n\
               Bad blocks are always skipped, so .e, .i and .jffs2 change nothing.\n\
               A read of a kernel's partition ends early at a damaged page behind the kernel.\n\
               .raw moves pages with their spare bytes and without ECC. scrub erases bad-block marks too.",
        run: nand,
    },
    Command {
        name: "mtdparts",
        usage: "mtdparts [default]",
        help: "list the partitions, or restore the default ones\nChange them with setenv mtdparts.",
        run: flash_info::mtdparts,
    },
];

fn nand(board: &mut Board, args: &Args) -> Result<(), Failure> {
    const ACTIONS: &[&str] =
        &["info", "bad", "health", "dump", "read", "write", "erase", "markbad", "scrub", "createbbt"];
    let action = args.choice(0, ACTIONS)?;
    if matches!(action.0, "write" | "erase" | "markbad" | "scrub") {
        board.script.guard.allow_writing()?;
        // Without its size, a line would reach to the end of the chip.
        if args.words.lacks_one {
            return Err(Error::Unset.into());
        }
        // Its earlier pieces may be about to change.
        board.install = None;
    }
    match action {
        ("info", "") => flash_info::info(board),
        ("bad", "") => flash_info::bad_blocks(board),
        ("health", "") => flash_info::health(board, args),
        ("dump", suffix @ ("" | "oob")) => {
            flash_info::dump(board, place(board, args, 1)?.start, suffix.is_empty())
        }
        ("read", "" | "e" | "i" | "jffs2") => read(board, args),
        ("write", "" | "e" | "i" | "jffs2" | "trimffs") => write(board, args, false),
        ("write", "yaffs" | "yaffs2") => write(board, args, true),
        ("write", "yaffs1") => Err(Error::Yaffs1.into()),
        (action @ ("read" | "write"), "raw") => raw(board, args, action == "write"),
        ("erase", "chip") if args.len() == 1 => erase(board, args),
        ("erase", "part") if args.len() > 1 => erase(board, args),
        ("erase", "") => erase(board, args),
        ("markbad", "") => mark_bad(board, args),
        ("scrub", "" | "part") => scrub(board, args),
        ("createbbt", "") => Err(Error::NoTable.into()),
        _ => Err(args.misuse()),
    }
}

/// Flash that a user has named.
struct Place {
    start: u32,
    /// The size, if one was typed.
    size: Option<u32>,
    /// How far skipping bad blocks may lead.
    limit: u32,
    /// The partition, if it was given by its name.
    named: Option<Area>,
}

/// Parses `OFFSET|PARTITION [SIZE]`, the last arguments. An offset alone reaches to the end of the chip.
fn place(board: &Board, args: &Args, index: usize) -> Result<Place, Failure> {
    args.at_most(index + 2)?;
    let (word, size) = (args.word(index)?, args.optional_hex(index + 1)?);
    let Some(start) = hex(word) else {
        let area = board.partition(word)?;
        return Ok(Place { start: area.start, size, limit: area.end, named: Some(area) });
    };
    let mut limit = board.flash.geometry().size();
    if start >= limit {
        return Err(WriteError::PastEnd.into());
    }
    // What was asked for within one partition must not spill into the next because of a bad block.
    if let (Some(size), Ok(table)) = (size, Table::of(&board.settings, board.flash.geometry())) {
        let mut areas = table.partitions().iter().map(|partition| partition.area);
        let around = areas.find(|area| area.start <= start && start.saturating_add(size) <= area.end);
        limit = around.map_or(limit, |area| area.end);
    }
    Ok(Place { start, size, limit, named: None })
}

impl Place {
    /// The bytes named, whether their blocks are good or bad.
    fn range(&self) -> Result<Range<u32>, Failure> {
        let end = self.size.map_or(self.limit, |size| self.start.saturating_add(size));
        if end > self.limit {
            return Err(Error::TooLong(self.limit - self.start).into());
        }
        Ok(self.start..end)
    }

    /// How much of `wanted` the good blocks up to the limit hold.
    fn capacity(&self, chip: &mut dyn Chip, wanted: u32) -> Result<u32, Failure> {
        let (geometry, mut room) = (chip.geometry(), 0);
        for block in nand::blocks(chip, self.start..self.limit) {
            if room >= wanted {
                break;
            }
            if !chip.is_bad(block)? {
                let start = geometry.block_offset(block);
                room += start + geometry.block_size() - start.max(self.start);
            }
        }
        Ok(room.min(wanted))
    }
}

fn read(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (address, mut from) = (args.hex(1)?, place(board, args, 2)?);
    if let Some(area) = from.named {
        Range { start: from.start, end: from.limit } = takeover::locate(board, area)?;
    }
    let is_for_kernel = Table::of(&board.settings, board.flash.geometry()).is_ok_and(|table| {
        let mut areas = table.partitions().iter().map(|partition| partition.area);
        areas.any(|area| area.role == Role::Kernel && area.range() == (from.start..from.limit))
    });
    let chip = board.flash.chip()?;
    // Tutorials read a whole partition's size, which a bad block in it must not turn into a failure.
    let length = from.capacity(chip, from.range()?.len() as u32)?;
    let into = board.ram.get_mut(address, length)?;
    let length = flash_read::fill(chip, from.start..from.limit, into, is_for_kernel)?;
    println!("Read {} bytes to {}", length, Hex(address));
    board.script.guard.loaded(address..address + length);
    if matches!(Kind::of(into), Kind::ZImage | Kind::UImage) {
        board.last_loaded = Some(address);
    }
    Ok(())
}

fn write(board: &mut Board, args: &Args, yaffs2: bool) -> Result<(), Failure> {
    let (address, to) = (args.hex(1)?, place(board, args, 2)?);
    to.named.map_or(Ok(()), takeover::check_writable)?;
    let method = Method { order: board.settings.ecc_order()?, erase: false, yaffs2 };
    let length = to.size.map_or_else(|| to.capacity(board.flash.chip()?, u32::MAX), Ok)?;
    // A download that the place cannot hold is refused: neither cut short, nor at the cost of a loader slot.
    if let Some(file) = board.named_file().filter(|file| file.start == address && !yaffs2) {
        let wanted = file.len().min(to.size.unwrap_or(u32::MAX));
        let short = wanted - to.capacity(board.flash.chip()?, wanted)?;
        if short > 0 {
            return Err(WriteError::NoRoom(short).into());
        }
    }
    let length = loader_slots::make_way(board, to.start..to.limit, address, length)?;
    let (chip, bytes) = (board.flash.chip()?, board.ram.readable(address, length)?);
    let mut writer = Writer::new(chip, to.start..to.limit, length, method)?;
    watched(|watcher| writer.write(chip, bytes, watcher))?;
    report_blocks(writer.skipped, writer.retired);
    println!("Wrote and verified {} bytes at {}", length, Hex(to.start));
    Ok(())
}

/// For backups: pages with their spare bytes, as they are. Writing leaves marked blocks alone.
fn raw(board: &mut Board, args: &Args, writing: bool) -> Result<(), Failure> {
    let (address, Place { start, size: pages, .. }) = (args.hex(1)?, place(board, args, 2)?);
    let chip = board.flash.chip()?;
    let geometry = chip.geometry();
    let (first, count) = (geometry.page_at(start), pages.unwrap_or(1));
    if geometry.page_offset(first) != start {
        return Err(WriteError::Unaligned(geometry.page_size() as u32).into());
    } else if count > geometry.pages() - first.0 {
        return Err(WriteError::PastEnd.into());
    }
    let stride = geometry.page_size() + geometry.spare_size();
    let length = count * stride as u32;
    let mut progress = Progress::new("Copying", count);
    let mut buffer = PageBuffer::erased();
    if writing {
        let file = board.ram.readable(address, length)?;
        // The first round only checks.
        for programming in [false, true] {
            for (page, stored) in (first.0..).map(Page).zip(file.chunks(stride)) {
                progress.update(if programming { page.0 - first.0 } else { 0 })?;
                let offset = geometry.page_offset(page);
                if stored.iter().all(|&byte| byte == 0xFF) || chip.is_bad(geometry.block_at(offset))? {
                    continue;
                }
                let (data, spare) = stored.split_at(geometry.page_size());
                if programming {
                    buffer.data_mut(geometry).copy_from_slice(data);
                    buffer.spare_mut(geometry).copy_from_slice(spare);
                    chip.program(page, &buffer)?;
                } else if !nand::is_erased(chip, page)? {
                    return Err(WriteError::NotErased(offset).into());
                }
            }
        }
    } else {
        for (page, stored) in
            (first.0..).map(Page).zip(board.ram.get_mut(address, length)?.chunks_mut(stride))
        {
            progress.update(page.0 - first.0)?;
            chip.read_raw(page, &mut buffer)?;
            let (data, spare) = stored.split_at_mut(geometry.page_size());
            data.copy_from_slice(buffer.data(geometry));
            spare.copy_from_slice(buffer.spare(geometry));
        }
    }
    println!("Copied {} bytes", length);
    Ok(())
}

fn erase(board: &mut Board, args: &Args) -> Result<(), Failure> {
    // JFFS2 adds the clean markers by itself, and writing them here would use up a page's one program.
    let index = if args.get(1) == Some("clean") { 2 } else { 1 };
    let range =
        if args.len() == index { 0..board.flash.geometry().size() } else { to_erase(board, args, index)? };
    check_blocks(board, &range)?;
    if range.start < loader_area(board.flash.geometry()).end {
        confirm_losing_loader()?;
    }
    let [first, second] = settings_areas(board.flash.geometry());
    if range.start <= first.start && range.end > second.start && range.end < board.flash.geometry().size() {
        // Without its settings the board will start with the default layout.
        super::env::admit(board, "mtdparts", "")?;
    }
    flash_info::list_bad(board.flash.chip()?, range.clone(), "Skipping bad block")?;
    let mut total = nand::Erased::default();
    let covers_root =
        board.partition("root").is_ok_and(|root| range.start <= root.start && root.end <= range.end);
    for part in loader_slots::spare(board, range)?.into_iter().filter(|part| !part.is_empty()) {
        let chip = board.flash.chip()?;
        let erased = watched(|watcher| nand::erase(chip, part, watcher))?;
        (total.blocks, total.retired) = (total.blocks + erased.blocks, total.retired + erased.retired);
    }
    report_erased(total);
    if covers_root {
        stepstone_storage::install::root_is_finished(board.flash.chip()?, &mut board.settings)?;
    }
    Ok(())
}

/// The flash that a user has named for erasing.
fn to_erase(board: &mut Board, args: &Args, index: usize) -> Result<Range<u32>, Failure> {
    let place = place(board, args, index)?;
    let range = place.range()?;
    if let Some(area) = place.named {
        takeover::check_writable(area)?;
        takeover::confirm_erasing(board, area, range.end - range.start)?;
    }
    Ok(range)
}

fn scrub(board: &mut Board, args: &Args) -> Result<(), Failure> {
    if args.get(1).is_none_or(|word| hex(word).is_some() && args.len() == 2) {
        return Err(Error::ScrubRange.into());
    }
    let range = to_erase(board, args, 1)?;
    check_blocks(board, &range)?;
    if range.start < FIXED_END {
        println!("This erases the loader or the settings.");
    }
    let chip = board.flash.chip()?;
    flash_info::list_bad(chip, range.clone(), "About to lose the mark of bad block")?;
    console::confirm("A maker's bad-block mark cannot be got back. Scrub?")?;
    report_erased(watched(|watcher| nand::scrub(chip, range, watcher))?);
    Ok(())
}

fn mark_bad(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(2)?;
    let (offset, geometry) = (args.hex(1)?, board.flash.geometry());
    if (geometry.block_size()..loader_area(geometry).end).contains(&offset) {
        confirm_losing_loader()?;
    }
    nand::mark_bad(board.flash.chip()?, geometry.block_at(offset))?;
    println!("Marked the block at {} bad", Hex(geometry.block_offset(geometry.block_at(offset))));
    Ok(())
}

/// Refuses an erase that would be refused anyway, before any question is asked about it.
fn check_blocks(board: &Board, range: &Range<u32>) -> Result<(), Failure> {
    let size = board.flash.geometry().block_size();
    if range.start & (size - 1) == 0 { Ok(()) } else { Err(WriteError::Unaligned(size).into()) }
}

fn confirm_losing_loader() -> Result<(), console::Stopped> {
    console::confirm("This destroys the loader: type install loader before any reset. Go on?")
}

fn report_erased(erased: nand::Erased) {
    report_blocks(0, erased.retired);
    println!("Erased {} blocks", erased.blocks);
}

fn report_blocks(skipped: u32, retired: u32) {
    if skipped > 0 {
        println!("Skipped {} bad blocks", skipped);
    }
    if retired > 0 {
        println!("{} blocks failed, and are now marked bad", retired);
    }
}
