//! What the fuzz targets share. No corpus is kept, so each target supplies the magic
//! numbers and checksums that would otherwise keep the fuzzer at the parser's door.

use std::cell::RefCell;
use stepstone_formats::load::{Memory, Span};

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

/// Unpacks `magic` and `rest` into a buffer of just `room` bytes, whose end the sanitizer guards.
pub fn unpack(method: stepstone_fast::unpack::Unpack, magic: &[u8], room: u16, rest: &[u8]) {
    let mut buffer = vec![0; room.into()];
    if let Ok(length) = method(&mut &[magic, rest].concat()[..], &mut buffer) {
        assert!(length <= buffer.len());
    }
}
