//! What the fuzz targets share. No corpus is kept, so each target supplies the magic
//! numbers and checksums that would otherwise keep the fuzzer at the parser's door.

use std::cell::RefCell;
use stepstone_fast::unpack::Unpack;
use stepstone_formats::load::{Memory, Span};
use stepstone_io::FlashError;
use stepstone_io::source::{self, Source};
use stepstone_nand::MAX_PAGE;

/// The RAM that the loader leaves to its users.
pub const FREE_RAM: Span = Span::new(0x3000_0000, 63 << 20);

/// Calls `load` with free RAM that holds `file` at `address`. The rest is as earlier runs left it, as on a board.
pub fn with_file_in_ram(address: u32, file: &[u8], load: impl FnOnce(&mut Memory)) {
    thread_local!(static RAM: RefCell<Vec<u8>> = RefCell::new(vec![0; FREE_RAM.len() as usize]));
    RAM.with_borrow_mut(|ram| {
        let mut memory = Memory::new(FREE_RAM.start, ram);
        memory.get(Span::new(address, file.len() as u32)).expect("the file fits").copy_from_slice(file);
        load(&mut memory);
    });
}

/// How a packed file is handed over: the room to unpack into, the length of the first piece, that of the others,
/// and which piece cannot be read, if any.
pub type Delivery = (u16, u8, u16, Option<u8>);

/// Unpacks `magic` and `rest` from one slice and page by page, which must come to the same. Each buffer has just
/// the size that it claims, so that the sanitizer guards its ends.
pub fn unpack(method: Unpack, magic: &[u8], (room, first, size, failing): Delivery, rest: &[u8]) {
    let file = [magic, rest].concat();
    let (mut whole, mut paged) = (vec![0; room.into()], vec![0; room.into()]);
    let expected = method(&mut &file[..], &mut whole).map(|length| &whole[..length]);
    let size = usize::from(size) % MAX_PAGE + 1;
    let mut pages =
        Pages { rest: &file, page: Box::new([]), used: 0, next: usize::from(first) + 1, size, failing };
    let found = method(&mut pages, &mut paged).map(|length| &paged[..length]);
    assert!(found.ok() == expected.ok() || (failing.is_some() && found.is_err()));
}

/// A file in pieces, as flash gives it. A piece is freed when the next is asked for, so a stale pointer shows.
struct Pages<'a> {
    rest: &'a [u8],
    page: Box<[u8]>,
    used: usize,
    /// The length of the next piece, and of those after it.
    next: usize,
    size: usize,
    /// How many more pieces there are before the one that fails.
    failing: Option<u8>,
}

impl Source for Pages<'_> {
    fn peek(&mut self) -> Result<&[u8], source::Error> {
        if self.used == self.page.len() {
            let (page, rest) = self.rest.split_at(self.next.min(self.rest.len()));
            (self.page, self.used, self.rest, self.next) = (page.into(), 0, rest, self.size);
            let fails = self.failing == Some(0);
            self.failing = self.failing.map(|pieces| pieces.wrapping_sub(1));
            if fails {
                self.page = Box::new([]);
                return Err(FlashError::Uncorrectable(0).into());
            }
        }
        Ok(&self.page[self.used..])
    }

    fn consume(&mut self, count: usize) {
        self.used += count;
        assert!(self.used <= self.page.len(), "more was consumed than was lent");
    }
}
