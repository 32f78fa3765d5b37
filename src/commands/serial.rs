//! Files over the serial line.

use super::arrived;
use crate::board::Board;
use crate::console;
use crate::println;
use crate::shell::{Args, Command, Failed};
use stepstone_hal::time::{self, Instant};
use stepstone_hal::uart::Baud;
use stepstone_io::text::CTRL_C;
use stepstone_transfer::modem::{self, Sender};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "loady",
        usage: "loady [ADDRESS [BAUD [SECONDS]]]",
        help: "receive a file by YMODEM\nBAUD is used for the transfer only. The sender has SECONDS to start, 60 unless given.",
        run: load,
    },
    Command {
        name: "loadx",
        usage: "loadx [ADDRESS [BAUD [SECONDS]]]",
        help: "receive a file by XMODEM, which pads it to whole blocks",
        run: load,
    },
    Command { name: "sendy", usage: "sendy ADDRESS SIZE [BAUD]", help: "send memory by YMODEM", run: save },
];

/// Long enough for a person to pick a file or change a terminal's rate.
const PATIENCE_SECONDS: u32 = 60;
/// Long enough for a program behind a USB adapter to follow a change of rate.
const SWITCH_MS: u32 = 30;
const ESCAPE: u8 = 0x1B;

struct ConsoleLine;

impl modem::Line for ConsoleLine {
    fn read(&mut self, milliseconds: u32) -> Option<u8> {
        console::read_within(milliseconds)
    }

    fn write(&mut self, bytes: &[u8]) {
        console::write_raw(bytes);
        console::tick();
    }
}

fn load(board: &mut Board, args: &Args) -> Result<(), Failed> {
    args.at_most(3)?;
    let rate = rate(args, 1)?;
    let seconds = args.get(2).map_or(Ok(PATIENCE_SECONDS), |_| args.decimal(2))?;
    let address = board.start_download(args.optional_hex(0)?);
    let mut room = board.ram.room(address)?;
    let size = room.len() as u32;
    let mut length = 0;
    transfer(rate, seconds, &mut || {
        length = modem::receive(&mut ConsoleLine, seconds, size, &mut |piece| {
            if let Some(place) = room.split_off_mut(..piece.len()) {
                place.copy_from_slice(piece);
            }
        })?;
        Ok(())
    })?;
    arrived(board, address, length)
}

fn save(board: &mut Board, args: &Args) -> Result<(), Failed> {
    args.at_most(3)?;
    let bytes = board.ram.get(args.hex(0)?, args.hex(1)?)?;
    transfer(rate(args, 2)?, 5, &mut || {
        let line = &mut ConsoleLine;
        let mut sender = Sender::ymodem(line, bytes.len() as u32)?;
        sender.write(bytes)?;
        sender.finish()
    })
}

fn rate(args: &Args, index: usize) -> Result<u32, Failed> {
    let rate = args.get(index).map_or(Ok(console::rate()), |_| args.decimal(index))?;
    Baud::new(rate)?;
    Ok(rate)
}

/// Runs `exchange` at `rate`. Whatever happens, the console comes back at its usual rate.
fn transfer(
    rate: u32,
    seconds: u32,
    exchange: &mut dyn FnMut() -> Result<(), modem::Error>,
) -> Result<(), Failed> {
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
