//! Doing what a card's install file asks for.

mod image;
mod job;
mod signal;
mod system;

use super::slot;
use crate::board::Board;
use crate::boot::stop;
use crate::commands::Failure;
use crate::commands::full::from_ram::boot_from_ram;
use crate::commands::full::screen::progress;
use crate::commands::full::trust;
use crate::error::Text;
use crate::{errors, println};
use alloc::boxed::Box;
use alloc::vec;
use job::{Job, KernelInRam};
use stepstone_disk::plan::{self, Action, Plan};
use stepstone_disk::{self as disk, Kind, Volume, partitions};
use stepstone_formats::image::uimage::Contents;
use stepstone_formats::load::{self, Companions, Span};
use stepstone_hal::lcd::Panel;
use stepstone_io::sectors;

/// Where the install file is looked for: under our name, then where Superboot has it.
const PLACES: [&str; 2] = ["stepstone.ini", "images/FriendlyARM.ini"];

/// The settings that need no `[settings]` above them.
const OWN_SETTINGS: &str = "altbootcmd autoload baudrate board bootcmd bootdelay bootfile bootlimit bootretry bootstopkey \
                            bootstopkeysha256 ethaddr gatewayip ipaddr loadaddr machid mtdparts nand_ecc netmask panel \
                            preboot rootpath serverip silent silent_linux tftpblocksize tftpwindowsize trial_seconds \
                            trusted_key";

errors! {
    enum Error {
        NoFile(path: Text) => "the card has no {}",
        NothingToStart => "it names no kernel or program",
    }
}

/// Does what the card in the slot asks for, when the board has started from NOR.
/// Returns false, and says nothing, if there is no card or no install file.
#[inline(never)]
pub fn unattended(board: &mut Board) -> bool {
    // Only from NOR, so that a forgotten card cannot wipe a board.
    if !board.is_offered_a_card() || stop::listen_until(board, stop::LISTEN_MS).is_err() {
        return false;
    }
    match find(board, &PLACES) {
        Ok((volume, path)) => {
            obey(board, &volume, path, None).unwrap_or_else(Failure::report);
            return true;
        }
        Err(disk::Error::Card(sectors::Error::NoCard) | disk::Error::NotFound) => {}
        Err(error) => println!("SD card: {}", error),
    }
    false
}

/// Boots or installs what the file at `path`, or the usual one, names.
pub fn on_request(board: &mut Board, path: Option<&str>, action: Action) -> Result<(), Failure> {
    match find(board, if path.is_some() { path.as_slice() } else { &PLACES }) {
        Err(disk::Error::NotFound) => Err(Error::NoFile(path.unwrap_or(PLACES[0]).into()).into()),
        found => {
            found.map_err(Failure::from).and_then(|(volume, path)| obey(board, &volume, path, Some(action)))
        }
    }
}

/// The first volume that has one of `paths`, and which.
fn find<'a>(board: &mut Board, paths: &[&'a str]) -> Result<(Volume, &'a str), disk::Error> {
    let (card, _) = slot::wake(board)?;
    // Partition 0 is the first volume, and is all there is on a card without a table.
    let mut failure = None;
    for number in
        [0].into_iter().chain(partitions::read(&card)?.iter().skip(1).map(|partition| partition.number))
    {
        let found = Volume::mount(&card, number, Kind::Any).and_then(|volume| {
            let mut opened = paths.iter().map(|&path| volume.open(path.as_bytes()).map(|_| path));
            let path = opened.find(|opened| *opened != Err(disk::Error::NotFound));
            Ok((path.unwrap_or(Err(disk::Error::NotFound))?, volume))
        });
        match found {
            Ok((path, volume)) => return Ok((volume, path)),
            Err(error) => _ = failure.get_or_insert(error),
        }
    }
    Err(failure.unwrap_or(disk::Error::NotFound))
}

/// Follows the install file at `path`. If someone has `asked` for an action, they can answer questions too.
fn obey(board: &mut Board, volume: &Volume, path: &str, asked: Option<Action>) -> Result<(), Failure> {
    println!("Following {} on the SD card", path);
    board.start_download(None);
    let plan = read(volume, path);
    let is_quiet = plan.as_ref().is_ok_and(|plan| plan.quiet);
    let outcome = plan.and_then(|plan| {
        let job = Job { volume, path, plan: &plan, attended: asked.is_some() };
        if asked.unwrap_or(plan.action) == Action::Run {
            return run(board, &job);
        }
        // Its earlier pieces may be about to change.
        board.install = None;
        signal::working(board.settings.board());
        // A new board learns of its panel from this very file.
        let named = plan.settings.iter().find(|(name, _)| name == "panel").map(|(_, value)| value.as_str());
        if let Some(panel) = named.or(board.settings.get("panel")).and_then(Panel::named) {
            progress::working(board, panel);
        }
        match &plan.image {
            Some(name) => image::install(board, &job, name),
            None => system::install(board, &job),
        }?;
        println!("Installed. Set switch S2 to NAND and press reset.");
        Ok(())
    });
    if asked != Some(Action::Run) {
        progress::finished(outcome.is_ok());
        signal::finished(
            board.settings.board(),
            outcome.is_ok(),
            (!is_quiet).then_some(&mut board.cables.beeper),
        );
    }
    outcome
}

fn read(volume: &Volume, path: &str) -> Result<Plan, Failure> {
    // One byte more than is allowed, so that a longer file is noticed.
    let mut bytes = vec![0; plan::MAX_LEN + 1];
    let length = volume.open(path.as_bytes())?.read(&mut bytes)?;
    Ok(Plan::parse(&bytes[..length], |name| OWN_SETTINGS.split(' ').any(|own| own == name))?)
}

/// Starts the kernel or the program, and writes nothing. The card's settings are for that start alone.
fn run(board: &mut Board, job: &Job) -> Result<(), Failure> {
    let files = job.load_kernel(board, board.load_address())?.ok_or(Error::NothingToStart)?;
    let before = Box::new(board.settings.clone());
    let outcome = start(board, job, files);
    board.settings.clone_from(&before);
    board.forget_download();
    outcome
}

fn start(board: &mut Board, job: &Job, files: KernelInRam) -> Result<(), Failure> {
    job.assign(&mut board.settings, board.flash.geometry())?;
    trust::keep_frozen(board)?;
    board.downloaded(files.kernel.start, files.kernel.len())?;
    let mut companion = |file: Option<Span>, contents| match file {
        Some(file) => load::companion(&mut board.ram.memory(), file.start, Some(file.len()), contents),
        None => Ok(Span::default()),
    };
    let (initrd, device_tree) =
        (companion(files.initrd, Contents::RAMDISK)?, companion(files.tree, Contents::DEVICE_TREE)?);
    boot_from_ram(board, files.kernel.start, Companions { initrd, device_tree })
}
