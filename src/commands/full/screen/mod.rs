//! Pictures on the LCD: the splash, and BMP files.

mod frame;
pub mod progress;

use super::from_ram::file_address;
use crate::board::Board;
use crate::commands::watch::watched;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use stepstone_formats::load::Span;
use stepstone_hal::lcd::Bmp;
use stepstone_io::number::decimal;
use stepstone_splash::{self as splash, Install, Stored};
use stepstone_storage::partitions::Table;

errors! {
    enum Error {
        Place => "X and Y are decimal numbers, or m for the middle",
    }
}

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "bmp",
    usage: "bmp info [ADDRESS]\nbmp display [ADDRESS [X Y]]",
    help: "describe a BMP file in RAM, or show it on the LCD that the setting panel names\n\
           X and Y place its top left corner. They are decimal, or m for the middle.",
    run: bmp,
}];

fn bmp(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (action, _) = args.choice(0, &["info", "display"])?;
    args.at_most(if action == "info" { 2 } else { 4 })?;
    let address = file_address(board, args.optional_hex(1)?);
    let picture = Bmp::parse(board.ram.file(address)?)?;
    if action == "info" {
        println!("{}x{} pixels of {} bits", picture.size()[0], picture.size()[1], picture.depth());
        return Ok(());
    }
    let place = |word| {
        if word == "m" { Ok(None) } else { decimal(word).map(|at| Some(at as usize)).ok_or(Error::Place) }
    };
    let [x, y] = if args.len() > 2 { [place(args.word(2)?)?, place(args.word(3)?)?] } else { [Some(0); 2] };
    frame::prepare(board, splash::panel(&board.settings)?);
    let picture = Bmp::parse(board.ram.file(address)?)?;
    frame::draw(&mut |lcd, is_first| {
        lcd.paint(|canvas| {
            if is_first {
                canvas.pixels.fill(0);
            }
            let [left, top] = canvas.centre(picture.size());
            picture.draw(canvas, [x.unwrap_or(left), y.unwrap_or(top)]);
        });
    });
    Ok(())
}

/// `install splash`.
pub fn install_splash(board: &mut Board, file: Span) -> Result<(), Failure> {
    let (bytes, work) = board.ram.beside(file)?;
    let chip = board.flash.chip()?;
    let install = Install::check(chip, &board.settings, bytes, work)?;
    println!("{}", watched(|watcher| install.write(chip, watcher))?);
    Ok(())
}

/// Shows the stored splash, if the board has a `panel`. The boot goes on whatever happens.
pub fn show_splash(board: &mut Board) {
    if board.settings.get("panel").is_some() {
        try_splash(board).unwrap_or_else(Failure::report);
    }
}

fn try_splash(board: &mut Board) -> Result<(), Failure> {
    let (panel, table) =
        (splash::panel(&board.settings)?, Table::of(&board.settings, board.flash.geometry())?);
    let Some(stored) = Stored::find(board.flash.chip()?, &table) else {
        println!("{}", splash::Error::Missing);
        return Ok(());
    };
    frame::prepare(board, panel);
    // The top of RAM is the least likely to hold a file that came with the loader, as by JTAG.
    let work = board.ram.room(board.ram.free().end - splash::WORK_SIZE as u32)?;
    let picture = stored.read(board.flash.chip()?, work)?;
    frame::draw(&mut |lcd, _| lcd.paint(|canvas| splash::draw(&picture, canvas)));
    Ok(())
}
