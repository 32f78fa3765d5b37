//! A file on its way from the network or the card, and how it gets into RAM.

pub mod pieces;

use crate::board::Board;
use crate::board::console::{Hex, Progress};
use crate::commands::{Failure, arrived};
use crate::{errors, println};
use stepstone_formats::load::Span;

/// Bytes between two looks at the console: a twentieth of a second.
const STRIDE: usize = 256 << 10;

errors! {
    pub enum Error {
        TooLarge(room: u32) => "file too large: {} bytes are free there; netinstall or mmc install takes a root of any size",
    }
}

/// An open file.
pub trait Incoming {
    /// How many bytes are to come, if that is known.
    fn size(&self) -> Option<u32>;

    /// Fills `into`, or as much of it as the file has left. Returns how much that was.
    fn read(&mut self, into: &mut [u8]) -> Result<usize, Failure>;
}

/// What is done with a file while it is open.
pub type Reader<'a> = &'a mut dyn FnMut(&mut Board, &mut dyn Incoming) -> Result<(), Failure>;

/// Where a file is. It can be read more than once.
pub trait Origin {
    /// Opens the file for `reader`.
    fn open(&self, board: &mut Board, reader: Reader) -> Result<(), Failure>;
}

/// Reads a whole file as the last download. Without an `address` it goes to `loadaddr`, or, if it needs more room
/// than there is above that, to the start of RAM.
pub fn download(board: &mut Board, origin: &dyn Origin, address: Option<u32>) -> Result<(), Failure> {
    let wanted = board.start_download(address);
    board.ram.get(wanted, 1)?;
    let mut place = Span::default();
    origin.open(board, &mut |board, file| {
        place = receive(board, file, wanted, address.unwrap_or(board.ram.free().start))?;
        Ok(())
    })?;
    if place.start != wanted {
        println!("The file is too large for loadaddr, {}", Hex(wanted));
    }
    arrived(board, place.start, place.len())
}

/// Reads all of `file` to the address `wanted`, or to `lowest` if it does not fit there.
pub fn receive(
    board: &mut Board,
    file: &mut dyn Incoming,
    wanted: u32,
    lowest: u32,
) -> Result<Span, Failure> {
    let (end, size) = (board.ram.free().end, file.size());
    let too_large = Error::TooLarge(end - lowest);
    let mut start = match size {
        Some(size) if size > end - lowest => return Err(too_large.into()),
        Some(size) if size > end - wanted => lowest,
        _ => wanted,
    };
    let (mut progress, mut length) = (Progress::new("Reading", size.unwrap_or(0)), 0);
    loop {
        let room = board.ram.get_mut(start, size.unwrap_or(end - start))?;
        length += fill(file, &mut room[length..], &mut progress, length as u32)?;
        // Only one more byte shows whether a file of unknown size has ended with its room.
        let mut next = [0];
        if file.read(&mut next)? == 0 {
            return Ok(Span::new(start, length as u32));
        } else if start == lowest {
            return Err(too_large.into());
        }
        let all = board.ram.room(lowest)?;
        all.copy_within((start - lowest) as usize.., 0);
        all[length] = next[0];
        (start, length) = (lowest, length + 1);
    }
}

/// Fills `buffer`, or as much of it as `file` has left. `before` bytes of it have been read already.
pub fn fill(
    file: &mut dyn Incoming,
    buffer: &mut [u8],
    progress: &mut Progress,
    before: u32,
) -> Result<usize, Failure> {
    let mut done = 0;
    for stride in buffer.chunks_mut(STRIDE) {
        progress.update(before + done as u32)?;
        let length = file.read(stride)?;
        done += length;
        if length < stride.len() {
            break;
        }
    }
    Ok(done)
}
