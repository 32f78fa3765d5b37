//! The checks of an install, with the board's RAM to work in and its user to ask.

use crate::board::ram::Ram;
use crate::board::{Board, console};
use crate::commands::Failure;
use crate::{errors, println};
use stepstone_checks::pack::{self, KernelFiles};
use stepstone_checks::{Delivery, QUESTION, Review, Workspace, layout, stored, unpack_on_board};
use stepstone_formats::image::{Kind, raw};
use stepstone_formats::load::Span;
use stepstone_storage::partitions::{Role, Table, default_mtdparts};

errors! {
    enum Error {
        Overwritten => "the downloaded file has been written over since; download it again",
    }
}

/// A file in RAM that has passed the checks.
pub struct Checked {
    /// Where it is, which for a kernel that was repacked is not where it was downloaded.
    pub file: Span,
    /// Its whole length, without a transfer's padding.
    pub total: u32,
    /// What it needs.
    pub review: Review,
}

/// The last download, if nothing has been read over it.
pub fn intact_download(board: &Board) -> Result<Span, Failure> {
    let file = board.download()?;
    if board.ram.was_overwritten(file) { Err(Error::Overwritten.into()) } else { Ok(file) }
}

/// A workspace in `room`, which lies within `boot_ram`.
fn workspace(room: &mut [u8], boot_ram: Span) -> Workspace<'_> {
    Workspace { room, unpack: unpack_on_board, boot_ram }
}

/// A workspace in all the free RAM from `start` on.
pub fn workspace_from(ram: &mut Ram, start: u32) -> Result<Workspace<'_>, Failure> {
    let boot_ram = ram.free();
    Ok(workspace(ram.room(start)?, boot_ram))
}

/// Looks inside `file`, which is all or the first piece of `total` bytes for the partition `name`, and reviews it.
pub fn check(
    board: &mut Board,
    delivery: &mut Delivery,
    name: &str,
    file: Span,
    total: u32,
) -> Result<Checked, Failure> {
    let is_kernel = board.partition(name)?.role == Role::Kernel && file.len() == total;
    let (chip, free) = (board.flash.chip()?, board.ram.free());
    let (bytes, room) = board.ram.beside(file)?;
    let (room_start, workspace) = (room.as_ptr() as u32, &mut workspace(room, free));
    let mut length = None;
    if is_kernel && (Kind::of(bytes) == Kind::ZImage || raw::linked_address(bytes).is_some()) {
        let packed = KernelFiles::alone(bytes).repack(pack::room(chip, &board.settings)?, workspace);
        let packed = packed.map_err(stepstone_checks::Error::Kernel)?;
        packed.repacking.inspect(|repacking| println!("{}", repacking));
        length = packed.length;
        console::check_interrupt()?;
    }
    let (packed, mut workspace) = workspace.split(length.unwrap_or(0));
    let (start, bytes, total) = match length {
        Some(length) => (room_start, &*packed, length as u32),
        None => (file.start, bytes, total),
    };
    let total = delivery.add(chip, &board.settings, name, (bytes, total), &mut workspace)?;
    console::check_interrupt()?;
    let review = delivery.review(chip, &board.settings, &mut workspace)?;
    Ok(Checked { file: Span::new(start, total.min(bytes.len() as u32)), total, review })
}

/// Shows what the checks found and, unless `forced`, asks if the system may not boot.
pub fn accept(review: &Review, forced: bool) -> Result<(), Failure> {
    for remark in &review.remarks {
        println!("{}{}", remark.prefix(), remark);
    }
    if !forced && review.doubts().next().is_some() {
        console::confirm(QUESTION)?;
    }
    Ok(())
}

/// Refuses two slots if the kernel in flash would not see them.
pub fn allow_slots(board: &mut Board) -> Result<(), Failure> {
    let (file, free) = (board.named_file().unwrap_or_default(), board.ram.free());
    let table = Table::of(&board.settings, board.flash.geometry())?;
    let workspace = &mut workspace(board.ram.beside(file)?.1, free);
    Ok(stored::check_slots(board.flash.chip()?, &table, workspace)?)
}

/// Asks before `mtdparts` gets a value that would cut into stored data. An empty one stands for the default.
pub fn confirm_layout(board: &mut Board, value: &str) -> Result<(), Failure> {
    let geometry = board.flash.geometry();
    let new = Table::parse(if value.is_empty() { default_mtdparts(geometry) } else { value }, geometry)?;
    if new.has_slots() && board.has_slots().is_ok_and(|has_slots| !has_slots) {
        allow_slots(board)?;
    }
    // Without a chip or a layout that can be used, nothing is stored that could be lost.
    let (Ok(old), Ok(chip)) = (Table::of(&board.settings, geometry), board.flash.chip()) else {
        return Ok(());
    };
    // Giving up two slots has a question of its own, which the small loader asks too.
    if (new.has_slots() || !old.has_slots())
        && let Some(name) = layout::stranded(chip, &old, &new)?
    {
        println!("Partition {} holds data, which the new layout cuts into or joins to other data.", name);
        console::confirm("It will need installing again. Go on?")?;
    }
    Ok(())
}
