//! The serial transfers beside `loady`.

use crate::board::Board;
use crate::commands::serial::{ConsoleLine, LOADY, load, rate_and_seconds, transfer};
use crate::commands::{Args, Command, Failure};
use stepstone_transfer::kermit;
use stepstone_transfer::modem::Sender;

pub const COMMANDS: &[Command] = &[
    LOADY,
    Command {
        name: "loadx",
        usage: "loadx [ADDRESS [BAUD [SECONDS]]]",
        help: "receive a file by XMODEM, which pads it to whole blocks",
        run: LOADY.run,
    },
    Command {
        name: "loadb",
        usage: "loadb [ADDRESS [BAUD [SECONDS]]]",
        help: "receive a file by Kermit",
        run: |board, args| load(board, args, kermit::receive),
    },
    Command {
        name: "sendy",
        usage: "sendy ADDRESS SIZE [BAUD [SECONDS]]",
        help: "send memory by YMODEM\nThe receiver has SECONDS to start, 60 unless given.",
        run: save,
    },
];

fn save(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(4)?;
    let (rate, seconds) = rate_and_seconds(args, 2)?;
    let bytes = board.ram.readable(args.hex(0)?, args.hex(1)?)?;
    transfer(rate, seconds, &mut || {
        let line = &mut ConsoleLine;
        let mut sender = Sender::ymodem_within(line, bytes.len() as u32, seconds)?;
        sender.write(bytes)?;
        sender.finish()
    })
}
