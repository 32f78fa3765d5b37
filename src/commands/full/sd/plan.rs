//! Doing what a card's install file asks for.

use super::files::{Stored, mount};
use super::{signal, slot};
use crate::board::Board;
use crate::board::console::Progress;
use crate::boot::stop;
use crate::commands::Failure;
use crate::commands::full::incoming::{self, Origin};
use crate::commands::full::loader_slots::confirm_giving_way;
use crate::commands::watch::watched;
use crate::commands::{Scripts, loader};
use crate::error::Text;
use crate::{errors, println};
use alloc::string::String;
use stepstone_disk::plan::{self, Action, Plan};
use stepstone_disk::{Error, Kind, Volume};
use stepstone_io::sectors;
use stepstone_storage::install::{Install, PIECE_SIZE};
use stepstone_storage::settings;

errors! {
    enum Refusal {
        NoFile(path: Text) => "the card has no {}",
        NoKernel => "it names no kernel",
    }
}

/// Where the install file is looked for: under our name, then where Superboot has it.
const PLACES: [&str; 2] = ["stepstone.ini", "images/FriendlyARM.ini"];

/// An install file as it was read.
struct Found<'a> {
    path: &'a str,
    /// One byte more than is allowed, so that a longer file is noticed.
    bytes: [u8; plan::MAX_LEN + 1],
    length: usize,
}

/// Does what the card in the slot asks for, when the board has started from NOR.
/// Returns false, and says nothing, if there is no card or no install file.
#[inline(never)]
pub fn unattended(board: &mut Board, shell: &dyn Scripts) -> bool {
    // Only from NOR, so that a forgotten card cannot wipe a board.
    if !board.is_offered_a_card() || stop::listen_until(board, stop::LISTEN_MS).is_err() {
        return false;
    }
    match Found::look(board, None) {
        Err(Error::Card(sectors::Error::NoCard) | Error::NotFound) => return false,
        Err(error) => {
            println!("SD card: {}", error);
            return false;
        }
        Ok(found) => found.obey(board, shell, None).unwrap_or_else(Failure::report),
    }
    true
}

/// Boots or installs what the file at `path`, or the usual one, names.
pub fn on_request(
    board: &mut Board,
    shell: &dyn Scripts,
    path: Option<&str>,
    action: Action,
) -> Result<(), Failure> {
    match Found::look(board, path) {
        Err(Error::NotFound) => Err(Refusal::NoFile(path.unwrap_or(PLACES[0]).into()).into()),
        found => found?.obey(board, shell, Some(action)),
    }
}

impl<'a> Found<'a> {
    fn look(board: &mut Board, path: Option<&'a str>) -> Result<Self, Error> {
        let volume = Volume::mount(&slot::wake(board)?.0, 0, Kind::Fat)?;
        for path in path.map_or(PLACES, |path| [path; 2]) {
            match volume.open(path.as_bytes()) {
                Err(Error::NotFound) => {}
                file => {
                    let mut found = Self { path, bytes: [0; _], length: 0 };
                    found.length = file?.read(&mut found.bytes)?;
                    return Ok(found);
                }
            }
        }
        Err(Error::NotFound)
    }

    fn obey(&self, board: &mut Board, shell: &dyn Scripts, asked: Option<Action>) -> Result<(), Failure> {
        println!("Following {} on the SD card", self.path);
        let plan = Plan::parse(&self.bytes[..self.length], |_| false);
        let is_quiet = plan.as_ref().is_ok_and(|plan| plan.quiet);
        let outcome = plan.map_err(Failure::from).and_then(|plan| match asked.unwrap_or(plan.action) {
            Action::Run => self.boot(board, shell, &plan),
            Action::Install => self.install(board, &plan, asked.is_some()),
        });
        if asked != Some(Action::Run) {
            let beeper = (!is_quiet).then_some(&mut board.cables.beeper);
            signal::finished(outcome.is_ok(), beeper);
        }
        outcome
    }

    fn boot(&self, board: &mut Board, shell: &dyn Scripts, plan: &Plan) -> Result<(), Failure> {
        let kernel = plan.kernel.as_deref().ok_or(Refusal::NoKernel)?;
        load(board, None, &self.beside(kernel))?;
        for (name, value) in &plan.settings {
            board.settings.set(name, value)?;
        }
        shell.run(board, "bootm")
    }

    fn install(&self, board: &mut Board, plan: &Plan, attended: bool) -> Result<(), Failure> {
        // The loader goes last: until then, a failure leaves a board that still boots to its prompt.
        let files = [("kernel", &plan.kernel), ("root", &plan.root), ("loader", &plan.loader)];
        board.forget_download();
        signal::working();
        for pass in [Pass::Check, Pass::Write] {
            for (partition, name) in files {
                if let Some(name) = name.as_deref() {
                    println!(
                        "{} {}: {}",
                        if pass == Pass::Check { "Checking" } else { "Installing" },
                        partition,
                        name
                    );
                    match partition {
                        "loader" => copy_loader(board, &self.beside(name), pass)?,
                        _ => copy(board, &self.beside(name), partition, pass, attended)?,
                    }
                }
            }
            if pass == Pass::Check && attended && plan.loader.is_some() {
                loader::confirm()?;
            }
            for (name, value) in &plan.settings {
                board.settings.set(name, value)?;
            }
        }
        if !plan.settings.is_empty() {
            settings::save_only(board.flash.chip()?, &board.settings, &["bootargs"])?;
        }
        println!("Installed. Set switch S2 to NAND and press reset.");
        Ok(())
    }

    /// The path of `name`, which starts from the install file's directory unless it starts with a slash.
    fn beside(&self, name: &str) -> String {
        let is_slash = |byte| matches!(byte, b'/' | b'\\');
        let slash =
            self.path.bytes().rposition(is_slash).filter(|_| !name.bytes().next().is_some_and(is_slash));
        String::from(self.path.get(..slash.map_or(0, |slash| slash + 1)).unwrap_or("")) + name
    }
}

fn load(board: &mut Board, address: Option<u32>, path: &str) -> Result<(), Failure> {
    let volume = mount(board, "mmc", "0", Kind::Fat)?;
    incoming::download(board, &Stored::new(&volume, path), address)
}

/// Every file is read twice, so that nothing is erased unless all of them are readable, sound and small enough.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Check,
    Write,
}

fn copy_loader(board: &mut Board, path: &str, pass: Pass) -> Result<(), Failure> {
    load(board, Some(board.ram.free().start), path)?;
    let file = board.download()?;
    board.forget_download();
    match pass {
        Pass::Check => loader::file(Some(board.ram.get(file.start, file.len())?), None).map(drop),
        Pass::Write => loader::install_file(board, Some(file), true, false),
    }
}

/// Takes a file through RAM, in pieces if it is larger than that.
fn copy(board: &mut Board, path: &str, partition: &str, pass: Pass, attended: bool) -> Result<(), Failure> {
    let volume = mount(board, "mmc", "0", Kind::Fat)?;
    Stored::new(&volume, path).open(board, &mut |board, file| {
        let (total, progress) = (file.size().unwrap_or(0), &mut Progress::new("Reading", 0));
        let (free, chip) = (board.ram.free(), board.flash.chip()?);
        let buffer = board.ram.get_mut(free.start, free.len() - free.len() % PIECE_SIZE as u32)?;
        let mut length = incoming::fill(file, buffer, progress, 0)?;
        let mut install = Install::check(chip, &board.settings, partition, &buffer[..length], total)?;
        while length != 0 {
            if pass == Pass::Write
                && let Some(installed) =
                    watched(|watcher| install.write(chip, &mut board.settings, &buffer[..length], watcher))?
            {
                println!("{}", installed);
                break;
            }
            length = incoming::fill(file, buffer, progress, 0)?;
        }
        let reach = install.reach(chip)?;
        if attended && pass == Pass::Check { confirm_giving_way(board, &reach) } else { Ok(()) }
    })
}
