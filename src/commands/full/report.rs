//! Commands that describe and test the board.

use crate::board::Board;
use crate::board::console;
use crate::boot::{flash, log};
use crate::commands::Scripts;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use stepstone_hal::time::Instant;
use stepstone_storage::settings::{self, Settings};

errors! {
    enum Error {
        Steps(count: u32) => "{} steps failed",
    }
}

pub const COMMANDS: &[Command] = &[
    Command { name: "bdinfo", usage: "bdinfo", help: "describe the board and its free RAM", run: describe },
    Command {
        name: "selftest",
        usage: "selftest",
        help: "test RAM and NAND, and time the steps of a boot\nIt overwrites free RAM, and writes no flash.",
        run: selftest,
    },
];

type Step = fn(&mut Board, &dyn Scripts) -> Result<(), Failure>;

const STEPS: &[(&str, Step)] = &[
    ("RAM test", |board, shell| shell.run(board, "mtest")),
    ("copy 4 MiB", |board, shell| shell.run(board, "cp 30000000 31000000 100000")),
    ("CRC of 4 MiB", |board, shell| shell.run(board, "crc32 31000000 400000")),
    ("bad blocks", |board, shell| shell.run(board, "nand info; nand bad")),
    ("boot: read the loader", |board, shell| shell.run(board, "nand read 30000000 0 20000")),
    ("boot: read the settings", |board, _| {
        println!("Settings: {}", settings::load(board.flash.chip()?, &mut Settings::new()));
        Ok(())
    }),
    ("boot: load the kernel", |board, _| Ok(flash::read_only(board, board.partition("kernel")?).map(drop)?)),
];

fn describe(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(0)?;
    log::show(board, args.shell.commands().loader, None);
    println!("Free RAM {}, console {} baud", board.ram.free(), console::rate());
    Ok(())
}

fn selftest(board: &mut Board, args: &Args) -> Result<(), Failure> {
    describe(board, args)?;
    board.forget_download();
    let mut failures = 0;
    for (name, step) in STEPS {
        // With room in the output buffer, printing costs a step no time.
        console::drain();
        console::check_interrupt()?;
        let start = Instant::now();
        let outcome = step(board, args.shell);
        let took = start.elapsed_us();
        let is_ok = outcome.map_err(Failure::report).is_ok();
        failures += u32::from(!is_ok);
        println!("== {}: {}, {} us", name, if is_ok { "ok" } else { "FAILED" }, took);
    }
    if failures == 0 { Ok(()) } else { Err(Error::Steps(failures).into()) }
}
