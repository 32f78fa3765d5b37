//! What the full loader does about wear: in its own slot, and in a kernel that a boot cannot refresh.

use crate::board::{Board, FromSmall, console};
use crate::boot::healing::{report_repairs, tend_kernel};
use crate::commands::{Failure, loader};
use crate::{errors, println};
use core::ops::Range;
use stepstone_formats::image::{Kind, uimage};
use stepstone_formats::load::{self, Span};
use stepstone_nand::{Judgement, Protection, Reader, Reading};
use stepstone_storage::loader::{Place, Update, Wishes, read_slot};
use stepstone_storage::partitions::{Area, Role, Table};
use stepstone_storage::{settings, stored_kernel};

/// How many bits the running slot needed repaired even when freshly written. Those are no reason to write again.
const LASTING_FLIPS: &str = "loader_stuck_bits";
/// The slots are not refreshed once they have been written this often, a tenth of what their blocks can take.
const MOST_WRITES: u16 = 20_000;

errors! {
    enum Error {
        SlotStaysWorn => "the loader slot is wearing and cannot be refreshed; keep a copy in NOR with install nor",
        NoSelf => "self is for the loader, and for the kernel of a board with one slot; download the file",
    }
}

/// Copies us to the other slot, if the small loader repaired more `flips` in ours than it has always had.
///
/// That is an ordinary update, so a power cut leaves the worn slot in charge.
pub fn refresh_slot(board: &mut Board, flips: u32) -> Result<(), Failure> {
    let Some(small @ FromSmall { slot: Some((running, _)), .. }) = board.from_small else { return Ok(()) };
    let lasting = board.settings.decimal(LASTING_FLIPS).unwrap_or(0);
    if flips <= lasting {
        return Ok(());
    }
    let (table, order) = (Table::of(&board.settings, board.flash.geometry())?, board.settings.ecc_order()?);
    let (chip, file) = (board.flash.chip()?, loader::file(None, Some(small))?);
    let update =
        Update::plan(chip, &table, order, file, Wishes { block_0_too: false, running: Some(running) })?;
    let [newest, _] = Place::find(chip, &table);
    if update.outcome.block_0
        || update.outcome.no_room.is_some()
        // An update takes the running slot if the other has no room.
        || update.outcome.slot.is_some_and(|(number, _)| number == running)
        || newest.is_some_and(|slot| slot.label.sequence >= MOST_WRITES)
    {
        return Err(Error::SlotStaysWorn.into());
    }
    let Some(slot @ (number, _)) = update.write(chip, &mut |_| true)?.slot else { return Ok(()) };
    println!("Repaired {} flipped bits in loader slot {}; slot {} has a fresh copy", flips, running, number);

    let [fresh, _] = Place::find(chip, &table);
    let stuck = fresh.and_then(|fresh| read_slot(chip, fresh.range, &fresh.label, None)).unwrap_or(0);
    board.from_small = Some(FromSmall { slot: Some(slot), ..small });
    if stuck != lasting {
        board.settings.set_decimal(LASTING_FLIPS, stuck)?;
        settings::save_only(chip, &board.settings, &[LASTING_FLIPS])?;
    }
    Ok(())
}

/// Does [`fetch`], and refreshes what is worn if that is a kernel partition.
pub fn fetch_for_boot(board: &mut Board, range: Range<u32>, address: u32) -> Result<u32, Failure> {
    let is_here = |area: &Area| area.role == Role::Kernel && area.start == range.start;
    let kernel = board
        .partitions()
        .ok()
        .and_then(|table| table.partitions().iter().map(|part| part.area).find(is_here));
    let (length, reading) = fetch(board, kernel.map_or(range, Area::range), address)?;
    match kernel {
        Some(area) => tend_kernel(board, area.range(), &reading),
        None => report_repairs(reading.repaired_bits),
    }
    Ok(length)
}

/// Copies the zImage or uImage in `range` to `address` as it is, and returns its length and how it was read.
fn fetch(board: &mut Board, range: Range<u32>, address: u32) -> Result<(u32, Reading), Failure> {
    let (chip, room) = (board.flash.chip()?, board.ram.room(address)?);
    let read = |reader: &mut Reader| -> Result<_, load::Error> {
        let length = stepstone_fit::fetch(reader, room)?;
        // Whoever uses the file checks it. Here the checksum is needed only to choose between ways of reading.
        let is_in_doubt = reader.doubtful_blocks() > 0 || reader.protection() == Some(Protection::Blank);
        if is_in_doubt && Kind::of(room) == Kind::UImage {
            uimage::check(room)?;
            return Ok((length, Judgement::Sound));
        }
        Ok((length, Judgement::Unchecked))
    };
    let judge =
        |outcome: &Result<_, _>| outcome.as_ref().map_or(Judgement::Damaged, |&(_, judgement)| judgement);
    let (fetched, reading) = stored_kernel::read_with(chip, range, read, judge);
    Ok((fetched?.0, reading))
}

/// Makes the stored kernel the last download, so that it can be installed again, and asks whether to.
pub fn take_stored_kernel(board: &mut Board, area: Area) -> Result<Span, Failure> {
    if area.role != Role::Kernel || board.has_slots()? {
        return Err(Error::NoSelf.into());
    }
    let address = board.start_download(None);
    let (length, _) = fetch(board, area.range(), address)?;
    board.downloaded(address, length)?;
    println!("Read the stored kernel: {} bytes", length);
    console::confirm("This rewrites its only copy, so have a backup and keep the power on. Go on?")?;
    Ok(Span::new(address, length))
}
