//! Files over the serial line.

use super::arrived;
use crate::board::Board;
use crate::board::console;
use crate::commands::{Args, Command, Failure};
use crate::println;
use stepstone_hal::time::{self, Instant};
use stepstone_hal::uart::Baud;
use stepstone_io::text::CTRL_C;
use stepstone_transfer::modem;

pub const LOADY: Command = Command {
    name: "loady",
    usage: "loady [ADDRESS [BAUD [SECONDS]]]",
    help: "receive a file by YMODEM\nBAUD is for the transfer only. The sender has SECONDS, or 60, to start.",
    run: |board, args| load(board, args, modem::receive),
};

/// Long enough for a person to pick a file or change a terminal's rate.
const PATIENCE_SECONDS: u32 = 60;
/// Long enough for a program behind a USB adapter to follow a change of rate.
const SWITCH_MS: u32 = 30;
const ESCAPE: u8 = 0x1B;

/// A protocol's receiving end, which is given the line, the seconds to wait, the room and where to put each piece.
type Receive = fn(&mut dyn modem::Line, u32, u32, &mut dyn FnMut(&[u8])) -> Result<u32, modem::Error>;

/// The console as XMODEM, YMODEM and Kermit use it.
pub struct ConsoleLine;

impl modem::Line for ConsoleLine {
    fn read(&mut self, milliseconds: u32) -> Option<u8> {
        console::read_within(milliseconds)
    }

    fn write(&mut self, bytes: &[u8]) {
        console::write_raw(bytes);
        console::tick();
    }
}

/// Does `loady`, or its like for another protocol.
pub fn load(board: &mut Board, args: &Args, receive: Receive) -> Result<(), Failure> {
    args.at_most(3)?;
    let (rate, seconds) = rate_and_seconds(args, 1)?;
    let address = board.start_download(args.optional_hex(0)?);
    let mut room = board.ram.room(address)?;
    let size = room.len() as u32;
    let mut length = 0;
    transfer(rate, seconds, &mut || {
        length = receive(&mut ConsoleLine, seconds, size, &mut |piece| {
            if let Some(place) = room.split_off_mut(..piece.len()) {
                place.copy_from_slice(piece);
            }
        })?;
        Ok(())
    })?;
    arrived(board, address, length)
}

/// The last two arguments of a transfer, from `index` on: its baud rate, and how long to wait for the other end.
pub fn rate_and_seconds(args: &Args, index: usize) -> Result<(u32, u32), Failure> {
    let or = |index, usual| args.get(index).map_or(Ok(usual), |_| args.decimal(index));
    let rate = or(index, console::rate())?;
    Baud::new(rate)?;
    Ok((rate, or(index + 1, PATIENCE_SECONDS)?))
}

/// Runs `exchange` at `rate`. Whatever happens, the console comes back at its usual rate.
pub fn transfer(
    rate: u32,
    seconds: u32,
    exchange: &mut dyn FnMut() -> Result<(), modem::Error>,
) -> Result<(), Failure> {
    let usual = console::rate();
    if rate != usual {
        println!("Switch to {} baud for the transfer, then back to {} and press Esc", rate, usual);
    }
    println!("{}", modem::READY);
    console::set_rate(rate)?;
    if rate != usual {
        time::delay_ms(SWITCH_MS);
    }
    let outcome = exchange();
    console::set_rate(usual)?;
    if rate != usual {
        await_terminal(seconds);
    }
    // The line's errors have been dealt with, and are no reason to doubt the next command.
    console::take_loss();
    println!();
    Ok(outcome?)
}

/// Waits for a sign that the terminal can read us again, and drops the noise that comes before it.
fn await_terminal(seconds: u32) {
    let deadline = Instant::now().plus_ms(seconds.saturating_mul(1000));
    while !deadline.has_passed() && !matches!(console::read_within(1), Some(ESCAPE | b'\r' | b'\n' | CTRL_C))
    {
    }
}
