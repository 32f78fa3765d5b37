//! Booting the kernel that is installed in NAND, or the better of two.

use super::linux::{self, CommandLine};
use super::{Error, healing};
use crate::board::Board;
use crate::board::console::{self, Hex};
use crate::println;
use stepstone_formats::image::{self, Kind};
use stepstone_formats::load::{self, Companions, Kernel, Origin, Span};
use stepstone_io::source::Source;
use stepstone_nand::{Judgement, Reader};
use stepstone_storage::install::root_is_unfinished;
use stepstone_storage::partitions::Area;
use stepstone_storage::slots::{self, Attempt, Slot};
use stepstone_storage::stored_kernel;
use stepstone_storage::takeover::tree;

/// Boots the `kernel` partition or, with two slots, the one whose turn it is and failing that the other.
pub fn installed(board: &mut Board) -> Result<(), Error> {
    if !board.has_slots()? {
        return partition(board, board.partition("kernel")?);
    }
    let mut attempt = match board.attempt.filter(|attempt| attempt.slot == Slot::booting(&board.settings)) {
        Some(counted) => counted,
        None => announce(slots::choose(board.flash.chip()?, &mut board.settings)),
    };
    loop {
        let area = board.slot_kernel(attempt.slot)?;
        let command_line = CommandLine::new(board, Some(attempt))?;
        match read(board, area).and_then(|kernel| linux::prepare(board, kernel, &command_line)) {
            Ok(start) => {
                let outcome = linux::start(board, start, attempt.is_trial());
                if attempt.is_trial() && matches!(outcome, Err(Error::StoppedByKey)) {
                    slots::give_back_try(board.flash.chip()?, &mut board.settings);
                }
                return outcome;
            }
            Err(error) => {
                let Some(other) = slots::fall_back(board.flash.chip()?, &mut board.settings, attempt) else {
                    return Err(error);
                };
                console::report(&error);
                attempt = announce(other);
                board.attempt = board.attempt.and(Some(other));
            }
        }
    }
}

/// Whether the kernel that boots next is a FIT image, which only the full loader can take apart.
pub fn is_fit_next(board: &mut Board) -> bool {
    let area =
        board.slot_kernel(slots::upcoming(&board.settings).slot).or_else(|_| board.partition("kernel"));
    let (Ok(area), Ok(chip)) = (area, board.flash.chip()) else { return false };
    Reader::new(chip, area.range()).peek().is_ok_and(stepstone_fit::is_fit)
}

/// Says in the log which slot is tried, and why.
pub fn announce(attempt: Attempt) -> Attempt {
    println!("Booting {}", attempt);
    attempt
}

/// Boots the kernel in `area`, leaving the slots' state alone.
pub fn partition(board: &mut Board, area: Area) -> Result<(), Error> {
    check_root(board)?;
    let kernel = read(board, area)?;
    linux::boot(board, kernel, area.slot)
}

/// With one slot there is nothing to fall back on, and half a root is worse than the prompt.
pub fn check_root(board: &mut Board) -> Result<(), Error> {
    if board.has_slots()? {
        return Ok(());
    }
    match board.partitions()?.find("root") {
        Ok(root) if root_is_unfinished(board.flash.chip()?, &board.settings, root)? => {
            Err(Error::UnfinishedRoot)
        }
        _ => Ok(()),
    }
}

/// Loads the kernel in `area`, and refreshes its worn blocks.
pub fn read(board: &mut Board, area: Area) -> Result<Kernel, Error> {
    read_and_tend(board, area, true)
}

/// Loads the kernel in `area`, and writes nothing to flash.
pub fn read_only(board: &mut Board, area: Area) -> Result<Kernel, Error> {
    read_and_tend(board, area, false)
}

/// Only DMA's part in a failure is worth another try.
fn read_and_tend(board: &mut Board, area: Area, may_write: bool) -> Result<Kernel, Error> {
    loop {
        match read_once(board, area, may_write) {
            Err(_) if board.flash.chip()?.give_up_dma() => println!("Trying again without DMA"),
            outcome => return outcome,
        }
    }
}

/// One pass from the chip to the kernel's final place: ECC, CRC and unpacking all happen on the way.
fn read_once(board: &mut Board, area: Area, may_write: bool) -> Result<Kernel, Error> {
    let companions = Companions { device_tree: read_device_tree(board)?, ..Companions::default() };
    println!("Reading the kernel at NAND {}", Hex(area.start));
    let (chip, ram) = (board.flash.chip()?, &mut board.ram);
    let (kernel, reading) = stored_kernel::read_with(
        chip,
        area.range(),
        |reader| {
            board.trust.load(&mut ram.memory(), &board.settings, Origin::Flash(reader), companions, None)
        },
        |kernel| match kernel {
            Ok(kernel) if kernel.header().is_some() => Judgement::Sound,
            Ok(_) => Judgement::Unchecked,
            Err(_) => Judgement::Damaged,
        },
    );
    healing::report_repairs(reading.repaired_bits);
    if may_write {
        healing::tend_kernel(board, area.range(), &reading);
    }
    if let Err(load::Error::Image(image::Error::NotAKernel(Kind::Blank))) = kernel {
        return Err(Error::NoKernel);
    }
    // Loading may have overwritten it.
    board.forget_download();
    Ok(kernel?)
}

/// Reads the tree of the JZ2440's device-tree layout to the top of free RAM. Any other layout gives an empty span.
fn read_device_tree(board: &mut Board) -> Result<Span, Error> {
    let Some(home) = board.partitions()?.device_tree() else { return Ok(Span::default()) };
    let chip = board.flash.chip()?;
    let Some((range, length)) = tree::find(chip, home) else { return Ok(Span::default()) };
    let place = Span::new((board.ram.free().end - length) & !7, length);
    let mut memory = board.ram.memory();
    let into = memory.get(place).ok_or(load::Error::DeviceTree)?;
    Reader::new(chip, range).read(into).map_err(load::Error::from)?;
    Ok(place)
}
