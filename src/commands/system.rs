//! Commands about the loader and the shell themselves.

use crate::board::Board;
use crate::board::console;
use crate::boot::{guard, log};
use crate::commands::{Args, Command, Failure};
use crate::{print, println};
use stepstone_hal::watchdog;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "help",
        usage: "help [COMMAND...]",
        help: "list the commands, or explain some",
        run: help,
    },
    Command {
        name: "echo",
        usage: "echo [-n] [TEXT...]",
        help: "print text, with -n without a line end",
        run: echo,
    },
    Command { name: "run", usage: "run VARIABLE...", help: "run the commands in variables", run },
    Command { name: "version", usage: "version", help: "print the loader's version", run: version },
    Command { name: "reset", usage: "reset", help: "restart the board", run: reset },
];

fn help(_: &mut Board, args: &Args) -> Result<(), Failure> {
    const NAME_COLUMN: usize = 11;
    for name in args.from(0) {
        let command = args.shell.commands().find(name)?;
        println!("{} - {}\n\n{}", command.name, command.help, command.usage);
    }
    if args.is_empty() {
        for (title, tables) in args.shell.commands().groups {
            println!("{}", title);
            for command in tables.iter().copied().flatten() {
                print!("  {}", command.name);
                (command.name.len()..NAME_COLUMN).for_each(|_| print!(" "));
                console::write_raw(
                    command.help.as_bytes().split(|&byte| byte == b'\n').next().unwrap_or_default(),
                );
                println!();
            }
        }
        println!("Numbers are hexadecimal. help COMMAND says more.");
    }
    Ok(())
}

fn echo(_: &mut Board, args: &Args) -> Result<(), Failure> {
    let stays_in_line = args.get(0) == Some("-n");
    for (index, word) in args.from(usize::from(stays_in_line)).enumerate() {
        print!("{}{}", if index == 0 { "" } else { " " }, word);
    }
    if !stays_in_line {
        println!();
    }
    Ok(())
}

fn run(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.word(0)?;
    args.from(0).try_for_each(|name| args.shell.run_variable(board, name))
}

fn version(_: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(0)?;
    println!("Stepstone {} {}", log::VERSION, args.shell.commands().loader);
    Ok(())
}

fn reset(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(0)?;
    console::drain();
    guard::end(board);
    watchdog::reset()
}
