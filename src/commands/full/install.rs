//! The one safe step from a downloaded file to flash.

use super::loader_slots::confirm_giving_way;
use super::nor;
use crate::board::Board;
use crate::commands::watch::watched;
use crate::commands::{Args, Command, Failure, loader};
use crate::error::Text;
use crate::{errors, println};
use alloc::vec::Vec;
use stepstone_formats::load::Span;
use stepstone_hal::nor::Nor;
use stepstone_storage::install::{Install, NOR};
use stepstone_storage::partitions::{Area, Role};

errors! {
    enum Error {
        NotUnderWay(name: Text) => "no install of {} is under way",
    }
}

pub const COMMANDS: &[Command] = &[Command {
    name: "install",
    usage: "install loader [self] [small]\ninstall nor [self]\ninstall PARTITION [TOTAL|more]",
    help: "check the file just downloaded, then erase, write and verify\n\
           With self, or with nothing downloaded, the running loader installs itself.\n\
           The full loader goes to the idle loader slot; small brings block 0 up to date too.\n\
           A root larger than RAM comes in pieces: the first with TOTAL, the others with more.",
    run,
}];

fn run(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let name = args.word(0)?;
    board.script.guard.allow_writing()?;
    if name == NOR {
        return install_nor(board, args);
    }
    if board.partition(name)?.role == Role::Loader {
        return loader::install(board, args);
    }
    args.at_most(2)?;
    match args.get(1) {
        Some("more") => go_on(board, name),
        _ => begin(board, name, board.download()?, args.optional_hex(1)?),
    }
}

fn install_nor(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let download = loader::chosen_download(board, args)?;
    let bytes = download.map(|span| board.ram.get(span.start, span.len())).transpose()?;
    let file = loader::file(bytes, board.from_small)?;
    let label = file.label_bytes();
    let pieces: Vec<_> = file.pieces(&label).collect();
    let (nor, length) =
        (&mut Nor::probe(&mut board.nor)?, pieces.iter().map(|piece| piece.len() as u32).sum());
    nor.check(0, length)?;
    loader::confirm()?;
    nor::erase(nor, 0, length)?;
    nor::write(nor, 0, &pieces)
}

fn begin(board: &mut Board, name: &str, file: Span, total: Option<u32>) -> Result<(), Failure> {
    board.install = None;
    let (chip, bytes) = (board.flash.chip()?, board.ram.readable(file.start, file.len())?);
    let checked = Install::check(chip, &board.settings, name, bytes, total.unwrap_or(file.len()))?;
    let reach = checked.reach(chip)?;
    confirm_giving_way(board, &reach)?;
    write(board, checked, file)
}

fn go_on(board: &mut Board, name: &str) -> Result<(), Failure> {
    let (area, piece) = (board.partition(name)?, board.download()?);
    // With two slots, `root` names the one that boots, while the install goes to the other.
    let is_meant = |open: Area| open == area || (open.role, area.role) == (Role::Root, Role::Root);
    let open = board.install.take_if(|open| is_meant(open.area()));
    write(board, open.ok_or_else(|| Error::NotUnderWay(name.into()))?, piece)
}

fn write(board: &mut Board, mut install: Install, file: Span) -> Result<(), Failure> {
    let (chip, piece) = (board.flash.chip()?, board.ram.readable(file.start, file.len())?);
    match watched(|watcher| install.write(chip, &mut board.settings, piece, watcher))? {
        Some(installed) => println!("{}", installed),
        None => {
            println!("Wrote {} bytes; download the next piece and type install with more", piece.len());
            board.install = Some(install);
            // So that the same piece cannot be written twice.
            board.forget_download();
        }
    }
    Ok(())
}
