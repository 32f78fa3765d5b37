//! Installing a system from its files, so that the board is finished: with two slots, both are filled and A is confirmed.
//!
//! Every file is read and checked before the first erase. After that, a slot has no kernel from before its root is
//! touched until both are whole, so a power cut never starts half a system. With two slots the idle one goes first, and
//! one of them can always boot.

use super::job::Job;
use crate::board::Board;
use crate::commands::full::incoming::pieces::Checked;
use crate::commands::full::loader_slots::{confirm_giving_way, keep_one_for};
use crate::commands::full::{checks, takeover, trust};
use crate::commands::watch::watched;
use crate::commands::{Failure, loader};
use crate::{errors, println};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use stepstone_checks::pack::{self, KernelFiles};
use stepstone_checks::{Delivery, layout};
use stepstone_fit::TRUSTED_KEY;
use stepstone_formats::load::Span;
use stepstone_nand::{self as nand, Chip, Page};
use stepstone_storage::install::{Install, holds_data};
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::{Area, Role, Table, default_mtdparts};
use stepstone_storage::settings::{self, Settings};
use stepstone_storage::slots::{self, Slot};
use stepstone_storage::takeover::{Hazard, layout_is_a_guess};

errors! {
    enum Error {
        Slots => "slots and mtdparts disagree about how many slots there are",
        NeedsKernel => "a card that changes the number of slots must bring a kernel",
    }
}

/// What to write to the loader's places.
#[derive(Clone, Copy)]
enum Loader {
    Untouched,
    Running,
    File(Span),
}

/// An install that has passed every check. Its kernel and loader are in RAM.
struct Ready<'a> {
    /// The settings as they are to be.
    settings: Box<Settings>,
    loader: Loader,
    kernel: Option<Span>,
    root: Option<Checked<'a>>,
    /// Where RAM is free.
    free: u32,
}

pub fn install(board: &mut Board, job: &Job) -> Result<(), Failure> {
    let mut settings = new_settings(board, job)?;
    let is_new_layout =
        Table::of(&settings, board.flash.geometry())?.partitions() != board.partitions()?.partitions();
    let doubts_key = doubts_key(board, job, &settings)?;
    let mut delivery = Delivery::default();
    let loader = read_loader(board, job, is_new_layout)?;
    let mut free = if let Loader::File(file) = loader { after(file) } else { board.ram.free().start };
    let kernel = read_kernel(board, job, free, &settings, &mut delivery)?;
    free = kernel.map_or(free, after);
    let root_file =
        job.plan.root.as_deref().map(|name| job.file(name).map(|file| (name, file))).transpose()?;
    let root = root_file.as_ref().map(|(name, file)| {
        println!("Reading root: {}", *name);
        Checked::new(board, file, free, ("root", &settings), &mut delivery)
    });
    let root = root.transpose()?;
    splash(board, job, free, &settings, false)?;

    if review(board, &delivery, free, &mut settings)?
        | loses_data(board, job, &settings)?
        | is_guesswork(job, &settings)
        | doubts_key
    {
        job.despite_doubt()?;
    }
    if job.attended && !matches!(loader, Loader::Untouched) {
        loader::confirm()?;
    }
    Ready { settings, loader, kernel, root, free }.write(board, job, is_new_layout)?;
    takeover::keep(board)
}

/// Whether the card brings a key that has not signed the kernel which stays. This overwrites free RAM.
fn doubts_key(board: &mut Board, job: &Job, settings: &Settings) -> Result<bool, Failure> {
    let Some(key) = settings.get(TRUSTED_KEY) else { return Ok(false) };
    trust::check_layout(&Table::of(settings, board.flash.geometry())?)?;
    let is_new = board.settings.get(TRUSTED_KEY) != Some(key);
    Ok(is_new && !job.plan.has_kernel() && trust::would_refuse_kernel(board, key)?)
}

/// Whether the card would write to partitions that were only guessed from what is in the flash.
fn is_guesswork(job: &Job, settings: &Settings) -> bool {
    let writes = job.plan.has_kernel() || job.plan.root.is_some();
    let is_guess = writes && layout_is_a_guess(settings);
    if is_guess {
        println!("Careful: {}.", Hazard::Guess);
    }
    is_guess
}

/// The first address for the next file.
fn after(file: Span) -> u32 {
    file.end.next_multiple_of(size_of::<u64>() as u32)
}

fn new_settings(board: &mut Board, job: &Job) -> Result<Box<Settings>, Failure> {
    let (mut settings, geometry) = (Box::new(board.settings.clone()), board.flash.geometry());
    let had_slots = board.has_slots()?;
    // The layout depends on the settings, and they have the last word on it.
    job.assign(&mut settings, geometry)?;
    match job.plan.two_slots {
        Some(true) if !had_slots => slots::set_layout(&mut settings, geometry)?,
        Some(false) if had_slots => settings.set("mtdparts", default_mtdparts(geometry))?,
        _ => {}
    }
    job.assign(&mut settings, geometry)?;
    let has_slots = Table::of(&settings, geometry)?.has_slots();
    if job.plan.two_slots.is_some_and(|wanted| wanted != has_slots) {
        Err(Error::Slots.into())
    } else if has_slots != had_slots && !job.plan.has_kernel() {
        Err(Error::NeedsKernel.into())
    } else {
        Ok(settings)
    }
}

fn read_loader(board: &mut Board, job: &Job, is_new_layout: bool) -> Result<Loader, Failure> {
    let Some(name) = &job.plan.loader else {
        // Another loader stays, but a finished board needs one, and ours must follow its slots.
        let (table, chip) = (Table::of(&board.settings, board.flash.geometry())?, board.flash.chip()?);
        let must_move = is_new_layout && Place::find(chip, &table).iter().any(Option::is_some);
        let is_blank = nand::is_erased(chip, Page(0))?;
        return Ok(if must_move || is_blank { Loader::Running } else { Loader::Untouched });
    };
    println!("Reading loader: {}", name.as_str());
    let read = job.load(board, name, board.ram.free().start).and_then(|file| {
        loader::file(Some(board.trust.new_loader(board.ram.get(file.start, file.len())?)?), None)?;
        Ok(Loader::File(file))
    });
    match read {
        Err(failure) if job.plan.loader_is_optional && Job::is_missing_or_foreign(&failure) => {
            println!("Keeping Stepstone as the loader, in place of {}", name.as_str());
            Ok(Loader::Running)
        }
        read => read,
    }
}

/// Makes the kernel as it is to be stored at `start`, and adds it to `delivery`.
fn read_kernel(
    board: &mut Board,
    job: &Job,
    start: u32,
    settings: &Settings,
    delivery: &mut Delivery,
) -> Result<Option<Span>, Failure> {
    let Some(places) = job.load_kernel(board, start)? else { return Ok(None) };
    let (chip, mut workspace) = (board.flash.chip()?, checks::workspace_from(&mut board.ram, start)?);
    let packed_at = (places.end - start) as usize;
    let (read, mut rest) = workspace.split(packed_at);
    let bytes = |file: Span| &read[(file.start - start) as usize..(file.end - start) as usize];
    let files = KernelFiles {
        kernel: bytes(places.kernel),
        initrd: places.initrd.map(bytes),
        tree: places.tree.map(bytes),
    };
    let packed = files.repack(pack::room(chip, settings)?, &mut rest)?;
    packed.repacking.into_iter().for_each(|repacking| println!("{}", repacking));
    if let Some(length) = packed.length {
        workspace.room.copy_within(packed_at..packed_at + length, 0);
    }
    let length = packed.length.unwrap_or(places.kernel.len() as usize);
    let (kernel, mut rest) = workspace.split(length);
    Ok(Some(Span::new(start, delivery.add(chip, settings, "kernel", (kernel, length as u32), &mut rest)?)))
}

/// Checks the splash, if there is one, with the RAM from `free` on. It may then be written too.
fn splash(
    board: &mut Board,
    job: &Job,
    free: u32,
    settings: &Settings,
    is_to_write: bool,
) -> Result<(), Failure> {
    let Some(name) = &job.plan.splash else { return Ok(()) };
    println!("{} splash: {}", if is_to_write { "Installing" } else { "Reading" }, name.as_str());
    let file = job.load(board, name, free)?;
    let (chip, (bytes, work)) =
        (board.flash.chip()?, board.ram.room(free)?.split_at_mut((after(file) - free) as usize));
    let install = stepstone_splash::Install::check(chip, settings, &bytes[..file.len() as usize], work)?;
    if is_to_write {
        println!("{}", watched(|watcher| install.write(chip, watcher))?);
    }
    Ok(())
}

/// The slots in the order in which they are written, or `None` for the one system.
fn slots_in_turn(settings: &Settings, table: &Table) -> Vec<Option<Slot>> {
    let idle = Slot::idle(settings);
    if table.has_slots() { [Some(idle), Some(idle.other())].into() } else { [None].into() }
}

/// Puts what the files need into `settings`, shows the remarks, and says whether there is a doubt.
fn review(
    board: &mut Board,
    delivery: &Delivery,
    free: u32,
    settings: &mut Settings,
) -> Result<bool, Failure> {
    let (chip, workspace) = (board.flash.chip()?, &mut checks::workspace_from(&mut board.ram, free)?);
    let (mut shown, mut has_doubt) = (Vec::new(), false);
    for slot in slots_in_turn(settings, &Table::of(settings, chip.geometry())?) {
        // A review is for the idle slot.
        let mut view = Box::new(settings.clone());
        slot.map_or(Ok(()), |slot| slots::settle(&mut view, slot.other(), slot, [false; 2]))?;
        let review = delivery.review(chip, &view, workspace)?;
        review.apply(settings)?;
        has_doubt |= review.doubts().next().is_some();
        for remark in review.remarks {
            if !shown.contains(&remark) {
                println!("{}{}", remark.prefix(), remark);
                shown.push(remark);
            }
        }
    }
    Ok(has_doubt)
}

/// Whether the new layout cuts into stored data that the card does not replace. If so, it says where.
fn loses_data(board: &mut Board, job: &Job, settings: &Settings) -> Result<bool, Failure> {
    let geometry = board.flash.geometry();
    let (old, new) = (Table::of(&board.settings, geometry)?, Table::of(settings, geometry)?);
    let is_replaced = |role| match role {
        Role::Kernel => job.plan.has_kernel(),
        Role::Root => job.plan.root.is_some(),
        role => role == Role::LoaderSlots,
    };
    let stranded = layout::stranded_unless(board.flash.chip()?, &old, &new, &is_replaced)?;
    Ok(stranded
        .inspect(|name| println!("The new layout cuts into the data of partition {}.", *name))
        .is_some())
}

impl Ready<'_> {
    fn write(self, board: &mut Board, job: &Job, is_new_layout: bool) -> Result<(), Failure> {
        let geometry = board.flash.geometry();
        let (table, confirmed) = (Table::of(&self.settings, geometry)?, Slot::idle(&self.settings).other());
        let area =
            |role, slot: Option<Slot>| table.of_slot(role, slot.unwrap_or(Slot::A)).map(|(_, area)| area);
        if let (Some(file), Some(area), false) = (self.kernel, area(Role::Kernel, None), is_new_layout) {
            let (chip, kernel) = (board.flash.chip()?, board.ram.get(file.start, file.len())?);
            let reach = begin(chip, &self.settings, area, kernel, file.len())?.reach(chip)?;
            let is_fit = stepstone_fit::is_fit(kernel);
            keep_one_for(board, is_fit, &reach)?;
            if job.attended {
                confirm_giving_way(board, &reach)?;
            }
        }
        let mut has_root = false;
        for partition in table.partitions().iter().filter(|partition| partition.area.role == Role::Root) {
            has_root |= !is_new_layout && holds_data(board.flash.chip()?, partition.area)?;
        }
        let written = [self.kernel.is_some(), self.root.is_some() || !has_root];

        let before = Box::new(board.settings.clone());
        let save = |board: &mut Board| save_changes(board, &before, job);
        if is_new_layout {
            self.clear_the_way(board, &table)?;
        }
        board.settings.clone_from(&self.settings);
        for (turn, slot) in slots_in_turn(&self.settings, &table).into_iter().enumerate() {
            let (kernel, root) =
                (self.kernel.zip(area(Role::Kernel, slot)), self.root.as_ref().zip(area(Role::Root, slot)));
            if let (Some((_, area)), Some(_)) = (kernel, root) {
                erase_kernel(board, area)?;
            }
            if slot.is_none() || is_new_layout {
                save(board)?;
            }
            let suffix = slot.map_or("", |slot| [" in slot A", " in slot B"][slot as usize]);
            if let Some((root, area)) = root {
                println!("Installing root{}", suffix);
                root.write(board, &|chip, settings, first, length| {
                    begin(chip, settings, area, first, length)
                })?;
            }
            if let Some((file, area)) = kernel {
                println!("Installing kernel{}", suffix);
                let (chip, bytes) = (board.flash.chip()?, board.ram.get(file.start, file.len())?);
                let mut install = begin(chip, &board.settings, area, bytes, file.len())?;
                let installed = watched(|watcher| install.write(chip, &mut board.settings, bytes, watcher))?;
                installed.into_iter().for_each(|installed| println!("{}", installed));
            }
            if let Some(slot) = slot {
                let boots = if written != [true; 2] { confirmed } else { [slot, Slot::A][turn] };
                if kernel.is_some() || root.is_some() {
                    slots::settle(&mut board.settings, boots, slot, written)?;
                }
                save(board)?;
            }
        }
        splash(board, job, self.free, &self.settings, true)?;
        // The loader goes last: until then, a failure leaves a board that still starts its old one.
        match self.loader {
            Loader::Untouched => Ok(()),
            Loader::Running => loader::install_file(board, None, true, false),
            Loader::File(file) => loader::install_file(board, Some(file), true, false),
        }
    }

    /// Before a new layout: erases the kernels that are replaced, and each new partition that the card does not
    /// fill, where a file system would take in the debris.
    fn clear_the_way(&self, board: &mut Board, new: &Table) -> Result<(), Failure> {
        let old: Vec<_> = board.partitions()?.partitions().iter().map(|partition| partition.area).collect();
        let areas = || new.partitions().iter().map(|partition| partition.area);
        for area in old
            .iter()
            .copied()
            .chain(areas())
            .filter(|area| area.role == Role::Kernel && self.kernel.is_some())
        {
            erase_kernel(board, area)?;
        }
        for area in areas().filter(|area| old.iter().all(|old| old.start != area.start)) {
            if matches!(area.role, Role::Other | Role::LoaderSlots)
                || area.role == Role::Root && self.root.is_none()
            {
                let chip = board.flash.chip()?;
                watched(|watcher| nand::erase(chip, area.range(), watcher))?;
            }
        }
        Ok(())
    }
}

fn begin(
    chip: &mut dyn Chip,
    settings: &Settings,
    area: Area,
    first: &[u8],
    length: u32,
) -> Result<Install, Failure> {
    Ok(Install::check_area(chip, area, settings.ecc_order()?, first, length)?)
}

/// Erases a kernel's partition, but for the loader slots that are borrowed from it.
fn erase_kernel(board: &mut Board, area: Area) -> Result<(), Failure> {
    let (table, chip) = (Table::of(&board.settings, board.flash.geometry())?, board.flash.chip()?);
    let borrowed =
        Place::in_the_way(chip, &table, &area.range()).into_iter().flatten().map(|slot| slot.range.start);
    let end = borrowed.min().unwrap_or(area.end);
    watched(|watcher| nand::erase(chip, area.start..end, watcher)).map(drop)
}

/// Saves what the install file names and what has changed since `before`. Other unsaved changes stay unsaved.
fn save_changes(board: &mut Board, before: &Settings, job: &Job) -> Result<(), Failure> {
    let now = &board.settings;
    let changed = now
        .iter()
        .chain(before.iter())
        .map(|(name, _)| name)
        .filter(|name| now.get(name) != before.get(name));
    let names: Vec<_> =
        changed.chain(job.plan.settings.iter().map(|(name, _)| String::as_str(name))).collect();
    if names.is_empty() { Ok(()) } else { Ok(settings::save_only(board.flash.chip()?, now, &names)?) }
}
