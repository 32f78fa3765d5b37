//! Finding a file in RAM, and booting a kernel from there.

use crate::board::Board;
use crate::boot::{self, flash, linux};
use crate::commands::Failure;
use stepstone_formats::image::{HEAD_SIZE, Kind};
use stepstone_formats::load::{Companions, Origin, Span};
use stepstone_storage::bootargs;

/// The address of the file that a command means: the one `given`, or else that of the file last loaded.
pub fn file_address(board: &Board, given: Option<u32>) -> u32 {
    given.or(board.last_loaded).unwrap_or(board.load_address())
}

/// The length of the file at `address`, if it was just downloaded. `filesize` may have outlived its file, so it
/// is believed only for one that has no header to say.
pub fn known_length(board: &Board, address: u32) -> Option<u32> {
    let is_raw =
        matches!(board.ram.get(address, HEAD_SIZE as u32).map(Kind::of), Ok(Kind::RawImage | Kind::Unknown));
    let named = board.named_file().filter(|file| is_raw && file.start == address);
    board.ram.length_at(address).or(named.map(Span::len))
}

/// Boots the kernel at `address`.
pub fn boot_from_ram(board: &mut Board, address: u32, companions: Companions) -> Result<(), Failure> {
    boot_configuration(board, address, companions, None)
}

/// Like [`boot_from_ram`], and a FIT image's `configuration` may be named.
pub fn boot_configuration(
    board: &mut Board,
    address: u32,
    companions: Companions,
    configuration: Option<&str>,
) -> Result<(), Failure> {
    board.allow_using(address)?;
    let mut arguments = board.settings.get("bootargs").unwrap_or("").split_ascii_whitespace();
    // A rescue system from elsewhere may start whatever state the root in flash is in.
    if arguments.any(|word| bootargs::named(word).is_some()) {
        flash::check_root(board)?;
    }
    let origin = Origin::Ram { address, length: known_length(board, address) };
    let kernel = board
        .trust
        .load(&mut board.ram.memory(), &board.settings, origin, companions, configuration)
        .map_err(boot::Error::Load)?;
    // Loading may have overwritten it.
    board.forget_download();
    Ok(linux::boot(board, kernel, None)?)
}
