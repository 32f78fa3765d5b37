//! `install loader`, which both loaders have.

use super::watch::watched;
use super::{Args, Command, Failure, Unknown};
use crate::board::{Board, FromSmall, console};
use crate::boot::chain::HOW_TO_GET_IT;
use crate::{errors, println};
use stepstone_formats::load::Span;
use stepstone_formats::program;
use stepstone_formats::program::loader::{Label, LoaderFile, SMALL_TAG};
use stepstone_storage::loader::{self, Place, Update, Wishes};
use stepstone_storage::partitions::{Role, Table};

/// The small loader's `install`.
pub const INSTALL: Command = Command {
    name: "install",
    usage: "install loader [self] [small]",
    help: "install the loader just downloaded, or with self the running one",
    run: |board, args| match board.partition(args.word(0)?)?.role {
        Role::Loader => install(board, args),
        _ => Err(Unknown::NotInSmall("other install".into(), HOW_TO_GET_IT).into()),
    },
};

errors! {
    enum Error {
        NotWhole => "the running loader is no whole image; download one",
    }
}

/// Does `install loader [self] [small]`.
pub fn install(board: &mut Board, args: &Args) -> Result<(), Failure> {
    board.script.guard.allow_writing()?;
    let download = chosen_download(board, args)?;
    install_file(board, download, args.from(1).any(|word| word == "small"), true)
}

/// The download that `install loader` or `install nor` means, or `None` for the running loader.
pub fn chosen_download(board: &Board, args: &Args) -> Result<Option<Span>, Failure> {
    let download = board.named_file().filter(|_| args.from(1).all(|word| word != "self"));
    // The host program gives every file's length.
    let is_length = |word| download.is_some_and(|file| stepstone_io::number::hex(word) == Some(file.len()));
    if !args.from(1).all(|word| matches!(word, "self" | "small") || is_length(word)) {
        return Err(args.misuse());
    }
    if download.is_none() {
        println!("Installing the running loader");
    }
    Ok(download)
}

/// Checks a download, or else the running loader.
pub fn file(download: Option<&[u8]>, from_small: Option<FromSmall>) -> Result<LoaderFile<'_>, Failure> {
    let running = || stepstone_rt::layout::flat_image().filter(|own| program::verify(own).is_ok());
    let file = match (download, from_small) {
        (Some(bytes), _) => LoaderFile::parse(bytes),
        (None, Some(small)) => {
            let own = running().ok_or(Error::NotWhole)?;
            let full = Some((Label::new(own, small.built_with)?, own));
            LoaderFile::parse(small.image).map(|file| LoaderFile { full, ..file })
        }
        (None, None) => LoaderFile::parse(
            running().filter(|own| program::tag(own) == Some(SMALL_TAG)).ok_or(Error::NotWhole)?,
        ),
    };
    Ok(file.map_err(loader::Error::File)?)
}

/// Installs a download, or else the running loader. If `asks`, it does so before it touches what the board starts from.
pub fn install_file(
    board: &mut Board,
    download: Option<Span>,
    block_0_too: bool,
    asks: bool,
) -> Result<(), Failure> {
    let bytes = download.map(|span| board.ram.get(span.start, span.len())).transpose()?;
    let bytes = bytes.map(|bytes| board.trust.new_loader(bytes)).transpose()?;
    let running = board.from_small.and_then(|small| small.slot).map(|(number, _)| number);
    let (table, order) = (Table::of(&board.settings, board.flash.geometry())?, board.settings.ecc_order()?);
    let chip = board.flash.chip()?;
    let update =
        Update::plan(chip, &table, order, file(bytes, board.from_small)?, Wishes { block_0_too, running })?;
    // The running slot is written only if it has been erased, or if the other has no room.
    let takes_running_slot = update.outcome.slot.is_some_and(|(number, _)| Some(number) == running)
        && Place::find(chip, &table)[0].is_some();
    if asks && (update.outcome.block_0 || takes_running_slot) {
        confirm()?;
    }
    println!("{}", watched(|watcher| update.write(chip, watcher))?);
    Ok(())
}

/// Asks before a step that a power cut can ruin.
pub fn confirm() -> Result<(), console::Stopped> {
    console::confirm("This replaces the loader; keep the power on. Go on?")
}

/// After a save: if the new layout has the loader slots elsewhere, the running full loader goes there.
pub fn follow_layout(board: &mut Board) -> Result<(), Failure> {
    let Some(FromSmall { slot: Some((_, offset)), .. }) = board.from_small else { return Ok(()) };
    let (table, order) = (Table::of(&board.settings, board.flash.geometry())?, board.settings.ecc_order()?);
    if Place::of(&table).is_some_and(|place| place.slots.iter().any(|slot| slot.start == offset)) {
        return Ok(());
    }
    let chip = board.flash.chip()?;
    let update = Update::plan(chip, &table, order, file(None, board.from_small)?, Wishes::default())?;
    if let Some(reason) = update.outcome.no_room {
        println!("{}", reason);
    } else if update.outcome.slot.is_some() && !update.outcome.block_0 {
        let slot = watched(|watcher| update.write(chip, watcher))?.slot;
        board.from_small = board.from_small.map(|small| FromSmall { slot, ..small });
        println!("Moved the full loader to its new place");
    }
    Ok(())
}
