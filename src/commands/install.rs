//! The one safe step from a downloaded file to flash.

use super::nor;
use super::watch::watched;
use crate::board::Board;
use crate::shell::{Args, Command, Failed};
use crate::{console, fail, println};
use stepstone_formats::load::Span;
use stepstone_formats::program;
use stepstone_hal::nor::Nor;
use stepstone_storage::install::{Install, NOR};
use stepstone_storage::partitions::{Area, Role};

pub const COMMANDS: &[Command] = &[Command {
    name: "install",
    usage: "install loader|nor [self]\ninstall PARTITION [TOTAL|more]",
    help: "check the file just downloaded, then erase, write and verify\n\
           With self, or with nothing downloaded, the running loader installs itself.\n\
           A root larger than RAM comes in pieces: the first with TOTAL, the others with more.",
    run,
}];

/// What to install.
#[derive(Clone, Copy)]
enum File {
    Running,
    Download(Span),
}

impl File {
    fn bytes(self, ram: &crate::ram::Ram) -> Result<&[u8], Failed> {
        match self {
            Self::Running => stepstone_rt::layout::flat_image()
                .ok_or_else(|| fail!("the running loader is no whole image; download one")),
            Self::Download(span) => Ok(ram.get(span.start, span.len())?),
        }
    }
}

fn run(board: &mut Board, args: &Args) -> Result<(), Failed> {
    args.at_most(2)?;
    let name = args.word(0)?;
    let is_loader = name == NOR || board.partition(name)?.role == Role::Loader;
    match args.get(1) {
        None | Some("self") if is_loader && (args.len() == 2 || board.named_file().is_none()) => {
            println!("Installing the running loader");
            begin(board, name, File::Running, None)
        }
        None => begin(board, name, File::Download(board.download()?), None),
        Some("more") => go_on(board, name),
        Some(_) => begin(board, name, File::Download(board.download()?), Some(args.hex(1)?)),
    }
}

/// Asks before the one step that a power cut can ruin.
pub fn confirm_loader() -> Result<(), Failed> {
    console::confirm("This replaces the loader; keep the power on. Go on?")
}

fn begin(board: &mut Board, name: &str, file: File, total: Option<u32>) -> Result<(), Failed> {
    board.install = None;
    let bytes = file.bytes(&board.ram)?;
    if name == NOR {
        let (nor, length) = (&mut Nor::probe(&mut board.nor)?, program::verify(bytes)?.len() as u32);
        nor.check(0, length)?;
        confirm_loader()?;
        nor::erase(nor, 0, length)?;
        return nor::write(nor, 0, &bytes[..length as usize]);
    }
    let checked = Install::check(
        board.flash.chip()?,
        &board.settings,
        name,
        bytes,
        total.unwrap_or(bytes.len() as u32),
    )?;
    if checked.area().role == Role::Loader {
        confirm_loader()?;
    }
    write(board, checked, file)
}

fn go_on(board: &mut Board, name: &str) -> Result<(), Failed> {
    let (area, piece) = (board.partition(name)?, board.download()?);
    // With two slots, `root` names the one that boots, while the install goes to the other.
    let is_meant = |open: Area| open == area || (open.role, area.role) == (Role::Root, Role::Root);
    let open = board.install.take_if(|open| is_meant(open.area()));
    write(board, open.ok_or_else(|| fail!("no install of {} is under way", name))?, File::Download(piece))
}

fn write(board: &mut Board, mut install: Install, file: File) -> Result<(), Failed> {
    let (chip, piece) = (board.flash.chip()?, file.bytes(&board.ram)?);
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
