//! Changing memory or registers one unit at a time, in a dialogue.

use super::{peek, poke, unit};
use crate::board::Board;
use crate::board::console::{self, Hex, Output, Stopped};
use crate::commands::{Args, Command, Failure};
use crate::print;
use stepstone_io::number::hex;
use stepstone_io::text::CTRL_C;
use stepstone_shell::Editor;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "mm",
        usage: "mm[.b|.w|.l] ADDRESS",
        help: "change memory or registers, one after another\n\
               Type a new value, Enter to keep the old one, - to go back, or . to stop.",
        run: |board, args| modify(board, args, unit(args)?),
    },
    Command {
        name: "nm",
        usage: "nm[.b|.w|.l] ADDRESS",
        help: "like mm, but stay at one address",
        run: |board, args| modify(board, args, 0),
    },
];

fn modify(board: &mut Board, args: &Args, step: u32) -> Result<(), Failure> {
    args.at_most(1)?;
    let (unit, mut address) = (unit(args)?, args.hex(0)?);
    let mut editor = Editor::default();
    loop {
        let value = peek(address, unit)?;
        print!("{}: ", Hex(address));
        value.to_le_bytes()[..unit as usize].iter().rev().for_each(|&byte| print!("{:02x}", u32::from(byte)));
        editor.begin(" ? ", &mut Output);
        let line = loop {
            let key = console::read_key();
            match editor.key(key, &mut Output) {
                Some(_) if key == CTRL_C => return Err(Stopped::CtrlC.into()),
                Some(line) => break line?.trim_ascii(),
                None => {}
            }
        };
        match (line, hex(line)) {
            (_, Some(value)) => poke(board, address, unit, value, 1)?,
            ("" | "-", _) => {}
            _ => return Ok(()),
        }
        address = if line == "-" { address.wrapping_sub(step) } else { address.wrapping_add(step) };
    }
}
