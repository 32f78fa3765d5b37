//! The one safe step from a downloaded file to flash.

use super::checks::{self, Checked};
use super::loader_slots::{confirm_giving_way, keep_one_for};
use super::{copy, nor, screen, takeover};
use crate::board::{Board, ram};
use crate::commands::watch::watched;
use crate::commands::{Args, Command, Failure, arrived, loader};
use crate::error::Text;
use crate::{errors, println};
use alloc::boxed::Box;
use alloc::vec::Vec;
use stepstone_checks::Delivery;
use stepstone_formats::image::uimage;
use stepstone_formats::load::Span;
use stepstone_hal::nor::Nor;
use stepstone_storage::install::program::{self, PROGRAM};
use stepstone_storage::install::{Install, NOR};
use stepstone_storage::partitions::{Area, Role};

errors! {
    enum Error {
        NotUnderWay(name: Text) => "no install of {} is under way",
    }
}

/// An install, and the checks of its pieces so far.
struct UnderWay {
    install: Install,
    delivery: Delivery,
}

pub const COMMANDS: &[Command] = &[Command {
    name: "install",
    usage: "install loader [self] [small]\ninstall nor [self]\ninstall kernel self\ninstall program [ADDRESS]\ninstall splash\ninstall [-f] PARTITION [TOTAL|more]",
    help: "check the file just downloaded, then erase, write and verify\n\
           With self, or with nothing downloaded, the running loader installs itself.\n\
           install kernel self rewrites the stored kernel, with ECC and a checksum.\n\
           The full loader goes to the idle loader slot; small brings block 0 up to date too.\n\
           A flat program takes the kernel's place, and starts at ADDRESS, or else at 30000000.\n\
           A splash is a BMP file for the LCD that the setting panel names.\n\
           nand_ecc, machid and bootargs follow from the files, unless you have set them.\n\
           -f takes a file that may not boot without asking.\n\
           A root larger than RAM comes in pieces: the first with TOTAL, the others with more.",
    run,
}];

fn run(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let forced = args.get(0) == Some("-f");
    let (first, name) = (usize::from(forced), args.word(forced.into())?);
    board.script.guard.allow_writing()?;
    if args.from(first + 1).all(|word| word != "self") {
        bring_file_to_ram(board)?;
    }
    if name == stepstone_splash::NAME {
        args.at_most(first + 1)?;
        return screen::install_splash(board, checks::intact_download(board)?);
    }
    if forced && !board.partition(name).is_ok_and(|area| area.role != Role::Loader) {
        return Err(args.misuse());
    }
    if name == NOR {
        return install_nor(board, args);
    }
    if name == PROGRAM && board.partition(name).is_err() {
        args.at_most(2)?;
        let file = wrap_program(board, args.optional_hex(1)?)?;
        return begin(board, "kernel", file, None, false);
    }
    if board.partition(name)?.role == Role::Loader {
        loader::install(board, args)?;
        return takeover::keep(board);
    }
    args.at_most(first + 2)?;
    match args.get(first + 1) {
        Some("more") => go_on(board, name),
        Some("self") => {
            let stored = super::healing::take_stored_kernel(board, board.partition(name)?)?;
            begin(board, name, stored, None, forced)
        }
        _ => begin(board, name, checks::intact_download(board)?, args.optional_hex(first + 1)?, forced),
    }
}

/// If `fileaddr` names a file in NOR, makes a copy of it the last download.
fn bring_file_to_ram(board: &mut Board) -> Result<(), Failure> {
    let Some(file) = board.named_file().filter(|file| ram::is_in_bank_zero(file.start)) else {
        return Ok(());
    };
    let copy = copy::out_of_nor(board, file.start, file.len())?;
    arrived(board, copy, file.len())
}

/// Puts a header before the download, which moves up to make room. One that has a header already is left alone.
fn wrap_program(board: &mut Board, address: Option<u32>) -> Result<Span, Failure> {
    let (file, free) = (checks::intact_download(board)?, board.ram.free());
    let mut bytes = board.ram.get(file.start, file.len())?;
    if let Ok((header, payload)) = uimage::check(bytes)
        && header.contents == uimage::Contents::STANDALONE
    {
        if address.is_none_or(|address| address == header.load) {
            return Ok(file);
        }
        bytes = payload;
    }
    let header = program::header(bytes, address.unwrap_or(program::USUAL_ADDRESS), free.start..free.end)?;
    let (skipped, length) = (if bytes.len() == file.len() as usize { 0 } else { header.len() }, bytes.len());
    let whole = board.ram.get_mut(file.start, (header.len() + length) as u32)?;
    whole.copy_within(skipped..skipped + length, header.len());
    whole[..header.len()].copy_from_slice(&header);
    let length = whole.len() as u32;
    board.downloaded(file.start, length)?;
    Ok(Span::new(file.start, length))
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

fn begin(board: &mut Board, name: &str, file: Span, total: Option<u32>, forced: bool) -> Result<(), Failure> {
    board.install = None;
    let mut delivery = Delivery::default();
    let Checked { file, total, review } =
        checks::check(board, &mut delivery, name, file, total.unwrap_or(file.len()))?;
    let mut settings = Box::new(board.settings.clone());
    review.apply(&mut settings)?;
    let (chip, bytes) = (board.flash.chip()?, board.ram.readable(file.start, file.len())?);
    let mut checked = Install::check(chip, &settings, name, bytes, total)?;
    let (reach, is_fit) = (checked.reach(chip)?, stepstone_fit::is_fit(bytes));
    keep_one_for(board, is_fit, &reach)?;
    checks::accept(&review, forced)?;
    takeover::confirm_erasing(board, checked.area(), reach.end - reach.start)?;
    confirm_giving_way(board, &reach)?;
    takeover::before_installing(board, checked.area())?;
    // The new settings are saved while the old root is marked as unfinished, so no boot gets one without the other.
    review.apply(&mut board.settings)?;
    checked.start(board.flash.chip()?, &mut board.settings)?;
    review.save(board.flash.chip()?, &board.settings)?;
    write(board, Box::new(UnderWay { install: checked, delivery }), file)
}

fn go_on(board: &mut Board, name: &str) -> Result<(), Failure> {
    let (area, piece) = (board.partition(name)?, checks::intact_download(board)?);
    // With two slots, `root` names the one that boots, while the install goes to the other.
    let is_meant = |open: Area| open == area || (open.role, area.role) == (Role::Root, Role::Root);
    let open = board
        .install
        .take_if(|open| open.downcast_ref().is_some_and(|open: &UnderWay| is_meant(open.install.area())));
    let mut open: Box<UnderWay> =
        open.and_then(|open| open.downcast().ok()).ok_or_else(|| Error::NotUnderWay(name.into()))?;
    open.delivery.more(board.ram.readable(piece.start, piece.len())?)?;
    write(board, open, piece)
}

fn write(board: &mut Board, mut open: Box<UnderWay>, file: Span) -> Result<(), Failure> {
    let (chip, piece) = (board.flash.chip()?, board.ram.readable(file.start, file.len())?);
    match watched(|watcher| open.install.write(chip, &mut board.settings, piece, watcher))? {
        Some(installed) => println!("{}", installed),
        None => {
            println!("Wrote {} bytes; download the next piece and type install with more", piece.len());
            board.install = Some(open);
            // So that the same piece cannot be written twice.
            board.forget_download();
        }
    }
    Ok(())
}
