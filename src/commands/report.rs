//! Commands that describe and test the board.

use crate::board::Board;
use crate::boot::{flash, log};
use crate::shell::{self, Args, Command, Failed};
use crate::{console, fail, println};
use stepstone_hal::time::Instant;
use stepstone_storage::settings::{self, Settings};

pub const COMMANDS: &[Command] = &[
    Command { name: "bdinfo", usage: "bdinfo", help: "describe the board and its free RAM", run: describe },
    Command {
        name: "selftest",
        usage: "selftest",
        help: "test RAM and NAND, and time the steps of a boot\nIt overwrites free RAM, and writes no flash.",
        run: selftest,
    },
];

type Step = fn(&mut Board) -> Result<(), Failed>;

const STEPS: &[(&str, Step)] = &[
    ("RAM test", |board| shell::run(board, "mtest")),
    ("copy 4 MiB", |board| shell::run(board, "cp 30000000 31000000 100000")),
    ("CRC of 4 MiB", |board| shell::run(board, "crc32 31000000 400000")),
    ("bad blocks", |board| shell::run(board, "nand info; nand bad")),
    ("boot: read the loader", |board| shell::run(board, "nand read 30000000 0 20000")),
    ("boot: read the settings", |board| {
        println!("Settings: {}", settings::load(board.flash.chip()?, &mut Settings::new()));
        Ok(())
    }),
    ("boot: load the kernel", |board| flash::read(board, board.partition("kernel")?).map(drop)),
];

fn describe(board: &mut Board, args: &Args) -> Result<(), Failed> {
    args.at_most(0)?;
    log::show(board, None);
    println!("Free RAM {}, console {} baud", board.ram.free(), console::rate());
    Ok(())
}

fn selftest(board: &mut Board, args: &Args) -> Result<(), Failed> {
    describe(board, args)?;
    board.forget_download();
    let mut failures = 0;
    for (name, step) in STEPS {
        // With room in the output buffer, printing costs a step no time.
        console::drain();
        console::check_interrupt()?;
        let start = Instant::now();
        let outcome = step(board);
        let took = start.elapsed_us();
        failures += u32::from(outcome.is_err());
        println!("== {}: {}, {} us", name, if outcome.is_ok() { "ok" } else { "FAILED" }, took);
    }
    if failures == 0 { Ok(()) } else { Err(fail!("{} steps failed", failures)) }
}
