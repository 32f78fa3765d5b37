//! The serial transfers beside `loady`.

use crate::board::Board;
use crate::commands::serial::{ConsoleLine, LOADY, rate, transfer};
use crate::commands::{Args, Command, Failure};
use stepstone_transfer::modem::Sender;

pub const COMMANDS: &[Command] = &[
    LOADY,
    Command {
        name: "loadx",
        usage: "loadx [ADDRESS [BAUD [SECONDS]]]",
        help: "receive a file by XMODEM, which pads it to whole blocks",
        run: LOADY.run,
    },
    Command { name: "sendy", usage: "sendy ADDRESS SIZE [BAUD]", help: "send memory by YMODEM", run: save },
];

fn save(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let bytes = board.ram.get(args.hex(0)?, args.hex(1)?)?;
    transfer(rate(args, 2)?, 5, &mut || {
        let line = &mut ConsoleLine;
        let mut sender = Sender::ymodem(line, bytes.len() as u32)?;
        sender.write(bytes)?;
        sender.finish()
    })
}
