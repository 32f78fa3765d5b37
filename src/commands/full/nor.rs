//! The commands for NOR flash.

use super::copy;
use crate::board::Board;
use crate::board::console::{self, Progress, Size};
use crate::commands::{Args, Command, Failure};
use crate::println;
use stepstone_hal::nor::{self, Nor};

/// Written between two looks at Ctrl-C.
const STEP: usize = 4096;

pub const COMMANDS: &[Command] = &[Command {
    name: "nor",
    usage: "nor info\nnor erase [OFFSET SIZE]\nnor read|write ADDRESS OFFSET SIZE",
    help: "erase, write or read NOR flash\nSwitch S2 must be at NOR. Erasing takes whole sectors, and asks first.",
    run: nor,
}];

fn nor(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (action, _) = args.choice(0, &["info", "erase", "read", "write"])?;
    if matches!(action, "erase" | "write") {
        board.script.guard.allow_writing()?;
    }
    let nor = &mut Nor::probe(&mut board.nor)?;
    match action {
        "info" => {
            identify(nor);
            Ok(())
        }
        "erase" => {
            args.at_most(3)?;
            let (offset, size) = if args.len() == 1 { (0, nor.size()) } else { (args.hex(1)?, args.hex(2)?) };
            nor.check(offset, size)?;
            let last = size.checked_sub(1).ok_or(nor::Error::Range)?;
            let (start, end) = (nor.sector(offset)?.start, nor.sector(offset + last)?.end);
            println!("This erases NOR from {:#x} to {:#x}.", start, end);
            console::confirm("NOR may hold the loader that rescues this board. Go on?")?;
            erase(nor, start, end)
        }
        _ => {
            args.at_most(4)?;
            let (address, offset, size) = (args.hex(1)?, args.hex(2)?, args.hex(3)?);
            if action == "read" {
                nor.read(offset, board.ram.get_mut(address, size)?)?;
                board.script.guard.loaded(address..address + size);
                Ok(())
            } else {
                let address = copy::out_of_nor(board, address, size)?;
                write(&mut Nor::probe(&mut board.nor)?, offset, &[board.ram.get(address, size)?])
            }
        }
    }
}

/// Prints the chip's size and ID.
pub fn identify(nor: &Nor) {
    let [maker, device] = nor.id();
    println!("NOR {}, ID {:04x} {:04x}", Size(nor.size()), maker, device);
}

/// Erases every sector that has a byte from `start` up to `end`.
pub fn erase(nor: &mut Nor, start: u32, end: u32) -> Result<(), Failure> {
    let mut progress = Progress::new("Erasing", end - start);
    let mut next = start;
    while next < end {
        progress.update(next - start)?;
        next = nor.erase(next)?.end;
    }
    Ok(())
}

/// Writes and verifies `parts` one after another, if all of their place is erased.
pub fn write(nor: &mut Nor, offset: u32, parts: &[&[u8]]) -> Result<(), Failure> {
    let mut total = 0;
    for part in parts {
        nor.check_erased(offset + total, part)?;
        total += part.len() as u32;
    }
    let (mut progress, mut done) = (Progress::new("Writing", total), 0);
    for piece in parts.iter().flat_map(|part| part.chunks(STEP)) {
        progress.update(done)?;
        nor.write(offset + done, piece)?;
        done += piece.len() as u32;
    }
    println!("Wrote and verified {} bytes", total);
    Ok(())
}
