//! Calling a bare-metal program, which may return.

use super::stop::last_chance;
use super::{Error, guard};
use crate::board::Board;
use crate::board::console::{self, Hex};
use crate::println;
use stepstone_shell::TEXT_LIMIT;

const MOST_ARGUMENTS: usize = 16;

/// Calls `entry` as C calls `main(argc, argv)`, and fails unless it returns 0.
pub fn call(board: &mut Board, entry: u32, arguments: &mut dyn Iterator<Item = &str>) -> Result<(), Error> {
    let mut text = heapless::Vec::<u8, TEXT_LIMIT>::new();
    let mut argv = [0; MOST_ARGUMENTS + 1];
    let mut argc = 0;
    for argument in arguments {
        argv[argc] = text.as_ptr() as u32 + text.len() as u32;
        argc += 1;
        if argc > MOST_ARGUMENTS
            || text.extend_from_slice(argument.as_bytes()).is_err()
            || text.push(0).is_err()
        {
            return Err(Error::ManyArguments(MOST_ARGUMENTS));
        }
    }
    last_chance(board)?;
    println!("Starting the program at {}", Hex(entry));
    console::drain();
    guard::end(board);
    // SAFETY: running the user's code is the point of the command. The caller has checked that it is in free RAM.
    let result = unsafe { stepstone_rt::call(entry as usize, argc as u32, argv.as_ptr() as u32) };
    console::restart();
    board.flash.restart();
    if result != 0 {
        return Err(Error::Returned(result));
    }
    println!("The program returned 0x0");
    Ok(())
}
