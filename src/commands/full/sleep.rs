//! `sleep`.

use crate::board::{Board, console};
use crate::commands::{Args, Command, Failure};
use stepstone_hal::time::Instant;
use stepstone_io::number::milliseconds;

pub const COMMANDS: &[Command] = &[Command {
    name: "sleep",
    usage: "sleep SECONDS",
    help: "wait, for example 2 or 0.25 seconds",
    run: sleep,
}];

fn sleep(_: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let deadline = Instant::now().plus_ms(milliseconds(args.word(0)?).ok_or_else(|| args.misuse())?);
    while !deadline.has_passed() {
        console::check_interrupt()?;
        console::sleep();
    }
    Ok(())
}
