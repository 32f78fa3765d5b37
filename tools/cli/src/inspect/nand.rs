//! NAND images and dumps, read with the loader's own code.

use super::kernel::Kernel;
use super::program::Program;
use super::{Problems, list};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use stepstone_checks::stored;
use stepstone_formats::image::{FileSystem, Kind};
use stepstone_formats::program;
use stepstone_image::{BOOT_RAM, chip_name};
use stepstone_io::source::Source;
use stepstone_io::text::Shown;
use stepstone_nand::wear;
use stepstone_nand::{Block, Chip, Condition, MAX_PAGE, Protection, Reader, Reading, Route, UNCHECKED_BYTES};
use stepstone_storage::install;
use stepstone_storage::loader::{self, Place};
use stepstone_storage::partitions::{Area, Role, Table, default_mtdparts};
use stepstone_storage::settings::{self, FwEnvConfig, Settings, Stored, chosen};
use stepstone_storage::slots::{Slot, Status};
use stepstone_storage::stored_kernel;

#[derive(Serialize)]
pub struct Nand {
    chip: Option<&'static str>,
    size: u32,
    page_size: usize,
    spare_size: usize,
    block_size: u32,
    bad_blocks: Vec<u32>,
    /// Their marker has one wrong bit.
    doubtful_blocks: Vec<u32>,
    partitions: Vec<Partition>,
    /// What each of the full loader's slots holds, the one that starts first.
    loader_slots: Vec<String>,
    settings_saved: bool,
    settings: BTreeMap<String, String>,
    slots: BTreeMap<&'static str, String>,
    fw_env_config: String,
}

#[derive(Serialize)]
struct Partition {
    name: String,
    start: u32,
    size: u32,
    holds: Holds,
    used_blocks: u32,
    bad_blocks: u32,
    ecc: Option<&'static str>,
    repaired_bits: u32,
    unreadable_pages: u32,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Holds {
    Blank,
    FlatImage(Program),
    Settings { copies: [String; 2] },
    Kernel(Kernel),
    Data { format: &'static str },
}

impl Nand {
    pub fn examine(chip: &mut dyn Chip, problems: &mut Problems) -> Result<Self> {
        let geometry = chip.geometry();
        let mut settings = Settings::new();
        let loaded = settings::load(chip, &mut settings);
        if loaded.current.is_none() {
            stepstone_image::take_over(chip, &mut settings);
        }
        let table = Table::of(&settings, geometry).or_else(|error| {
            problems.push(format!("{}; the default partitions are shown", Shown(error)));
            Table::parse(default_mtdparts(geometry), geometry).map_err(Shown)
        })?;

        let mut partitions = Vec::new();
        let mut program_end = 0;
        for (name, area) in areas(&table) {
            let (mut found, is_ours) = (Problems::new(), starts_with_a_flat_image(&partitions));
            let health = wear::scan(chip, area.range(), &mut |_| true).map_err(Shown)?;
            // A lost page comes first, since it is the cause of much else.
            found.extend(health.first_unreadable.map(|at| match health.unreadable_pages {
                1 => format!("the page at {at:#x} is beyond repair"),
                count => format!("{count} pages are beyond repair, the first at {at:#x}"),
            }));
            let holds = match area.role {
                _ if health.used_blocks == 0 => Holds::Blank,
                Role::Settings if loaded.current.is_some() => {
                    Holds::Settings { copies: loaded.copies.map(|copy| Shown(copy).to_string()) }
                }
                Role::LoaderSlots => Holds::Data { format: "the full loader" },
                _ if area.start < program_end => Holds::Data { format: "more of the program" },
                _ => examine_area(chip, area, is_ours.then_some(&settings), &mut program_end, &mut found),
            };
            if let (Role::Settings, Holds::Data { .. }) = (area.role, &holds)
                && is_ours
                && area.start >= program_end
                && loaded.copies.contains(&Stored::Damaged)
            {
                found.push("neither copy is sound, so the defaults are used".to_owned());
            }
            found.extend(health.unchecked_flip.map(|at| Shown(wear::UncheckedFlip(at)).to_string()));
            if area.role == Role::Root && install::root_is_unfinished(chip, &settings, area).map_err(Shown)? {
                found.push("its install was cut short".to_owned());
            }
            problems.extend(found.iter().map(|problem| format!("{name}: {problem}")));
            partitions.push(Partition {
                name: name.to_owned(),
                start: area.start,
                size: area.size(),
                holds,
                used_blocks: health.used_blocks,
                bad_blocks: health.bad_blocks,
                ecc: health.ecc_name(),
                repaired_bits: health.repaired_bits,
                unreadable_pages: health.unreadable_pages,
            });
        }

        let loader_slots = loader_slots(chip, &table, problems);
        let is_fit =
            |partition: &Partition| matches!(&partition.holds, Holds::Kernel(kernel) if kernel.is_fit());
        let needs_full_loader =
            settings.get(stepstone_fit::TRUSTED_KEY).is_some() || partitions.iter().any(is_fit);
        if needs_full_loader && loader_slots.is_empty() && starts_with_a_flat_image(&partitions) {
            problems.push(
                "FIT images and keys need the full loader, which is missing; install the loader again"
                    .to_owned(),
            );
        }

        let slots = Slot::BOTH.into_iter().filter(|_| table.has_slots());
        Ok(Self {
            chip: chip_name(geometry),
            size: geometry.size(),
            page_size: geometry.page_size(),
            spare_size: geometry.spare_size(),
            block_size: geometry.block_size(),
            bad_blocks: blocks_that_are(chip, Condition::Bad),
            doubtful_blocks: blocks_that_are(chip, Condition::Doubtful),
            partitions,
            loader_slots,
            settings_saved: loaded.current.is_some(),
            settings: settings.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            slots: slots.map(|slot| (slot.letter(), slot_status(chip, &settings, &table, slot))).collect(),
            fw_env_config: Shown(FwEnvConfig(&table)).to_string(),
        })
    }
}

fn starts_with_a_flat_image(partitions: &[Partition]) -> bool {
    matches!(partitions.first(), Some(Partition { holds: Holds::FlatImage(_), .. }))
}

fn blocks_that_are(chip: &mut dyn Chip, condition: Condition) -> Vec<u32> {
    (0..chip.geometry().blocks()).filter(|&block| chip.condition(Block(block)) == Ok(condition)).collect()
}

/// The fixed areas, whatever `mtdparts` says of them, and then the other partitions.
fn areas<'a>(table: &Table<'a>) -> Vec<(&'a str, Area)> {
    let fixed = ["loader", "settings"].into_iter().filter_map(|name| Some((name, table.find(name).ok()?)));
    let others = table
        .partitions()
        .iter()
        .filter(|partition| !matches!(partition.area.role, Role::Loader | Role::Settings));
    fixed.chain(others.map(|partition| (partition.name, partition.area))).collect()
}

fn loader_slots(chip: &mut dyn Chip, table: &Table, problems: &mut Problems) -> Vec<String> {
    let found = Place::find(chip, table);
    let describe = |slot: loader::Stored| {
        let name = format!("loader slot {} at {:#x}", slot.number, slot.range.start);
        let is_sound = loader::read_slot(chip, slot.range, &slot.label, None).is_some();
        problems.extend((!is_sound).then(|| format!("{name} is damaged; install the loader again")));
        format!("{name}: {}", if is_sound { "sound" } else { "damaged" })
    };
    found.into_iter().flatten().map(describe).collect()
}

fn slot_status(chip: &mut dyn Chip, settings: &Settings, table: &Table, slot: Slot) -> String {
    let status = Shown(Status::of(settings, slot));
    match table
        .of_slot(Role::Kernel, slot)
        .and_then(|(_, area)| stored_kernel::check(chip, area.range()).err())
    {
        None => status.to_string(),
        Some(error) => format!("{status}, but has no kernel to boot: {}", Shown(error)),
    }
}

/// `settings` are given if Stepstone is the loader, and so they are what the kernel boots with.
fn examine_area(
    chip: &mut dyn Chip,
    area: Area,
    settings: Option<&Settings>,
    program_end: &mut u32,
    problems: &mut Problems,
) -> Holds {
    // A checksum may show that a boot takes another route through the blocks than the usual one.
    let reading = match area.role {
        Role::Loader => Some(loader::examine_program(chip, 0..u32::MAX)),
        Role::Kernel => Some(stored_kernel::examine(chip, area.range()).1),
        _ => None,
    };
    let route = reading.as_ref().map_or(Route::default(), Reading::route);
    let head = read(chip, area.range(), route, MAX_PAGE).0;
    if let (Role::Loader, Ok(header)) = (area.role, program::Header::read(&head)) {
        // A program may be larger than the loader's area.
        let mut bytes;
        (bytes, *program_end) = read(chip, 0..u32::MAX, route, header.length as usize);
        if reading.as_ref().is_some_and(|read| !read.is_whole() && read.protection == Some(Protection::Blank))
        {
            undo_flip(&mut bytes, header.checksum, problems);
        }
        if let Some(program) = Program::examine(&bytes, problems) {
            return Holds::FlatImage(program);
        }
    }
    match (area.role, Kind::of(&head)) {
        (Role::Loader, _) => Holds::Data { format: "another loader" },
        (_, Kind::ZImage | Kind::UImage) | (Role::Kernel, Kind::DeviceTree) => {
            let bootargs = settings.map_or("", |settings| chosen::bootargs(settings, area.slot));
            let file = read(chip, area.range(), route, BOOT_RAM.len() as usize).0;
            let (described, kernel) = Kernel::examine(&file, bootargs, problems);
            if area.role == Role::Kernel && kernel.is_none() && problems.is_empty() {
                problems.push("it holds no kernel that can be booted".to_owned());
            }
            if let (Role::Kernel, Some(settings), Some(kernel)) = (area.role, settings, kernel) {
                let signed = stepstone_checks::kernel::check_signature(&file, settings);
                problems.extend(signed.err().map(|error| Shown(error).to_string()));
                match stored::review(chip, settings, &kernel, area.slot) {
                    Ok(review) => problems.extend(review.doubts().map(|doubt| Shown(doubt).to_string())),
                    Err(error) => problems.push(Shown(error).to_string()),
                }
            }
            Holds::Kernel(described)
        }
        // The full loader may have borrowed the end of a partition that has no kernel yet.
        (Role::Kernel, Kind::Blank) => Holds::Blank,
        (role, kind) => {
            if role == Role::Kernel {
                problems.push(format!("it is {}, and not a kernel that can be booted", kind.name()));
            }
            Holds::Data { format: FileSystem::of(&head).name() }
        }
    }
}

/// Lets the checksum repair a program that has no ECC, as the stage does.
fn undo_flip(bytes: &mut Vec<u8>, checksum: u32, problems: &mut Problems) {
    let mut words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    if program::Checksum::START.with_bytes(bytes).undo_flip(checksum, &mut words) {
        let repaired: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let at = bytes.iter().zip(&repaired).take_while(|(read, right)| read == right).count() as u32;
        problems.extend((at < UNCHECKED_BYTES).then(|| Shown(wear::UncheckedFlip(at)).to_string()));
        *bytes = repaired;
    }
}

/// Up to `limit` bytes, as far as they can be read, and where in flash they end.
fn read(chip: &mut dyn Chip, range: Range<u32>, route: Route, limit: usize) -> (Vec<u8>, u32) {
    let (start, block_size) = (range.start, chip.geometry().block_size());
    let mut reader = Reader::along(chip, range, route);
    let mut bytes = Vec::new();
    while let (true, Ok(piece @ [_, ..])) = (bytes.len() < limit, reader.peek()) {
        let count = piece.len().min(limit - bytes.len());
        bytes.extend_from_slice(&piece[..count]);
        reader.consume(count);
    }
    let end = start + bytes.len() as u32 + reader.skipped_blocks() * block_size;
    (bytes, end)
}

impl Display for Nand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "NAND image: {}, {} MiB, pages of {}+{} bytes, blocks of {} KiB",
            self.chip.unwrap_or("unknown chip").to_uppercase(),
            self.size >> 20,
            self.page_size,
            self.spare_size,
            self.block_size >> 10
        )?;
        if !self.doubtful_blocks.is_empty() {
            writeln!(f, "Doubtful blocks, which Linux takes for bad: {}", list(&self.doubtful_blocks))?;
        }
        writeln!(f, "Bad blocks: {}\n", list(&self.bad_blocks))?;
        writeln!(f, "Partition        Offset       Size  Blocks used  Bad  ECC   Bits repaired  Pages lost")?;
        for Partition {
            name,
            start,
            size,
            used_blocks,
            bad_blocks,
            ecc,
            repaired_bits,
            unreadable_pages,
            ..
        } in &self.partitions
        {
            let ecc = ecc.unwrap_or("-");
            writeln!(
                f,
                "{name:<12} {start:>#10x} {size:>#10x} {used_blocks:>12} {bad_blocks:>4}  {ecc:<4} {repaired_bits:>14} {unreadable_pages:>11}"
            )?;
        }
        writeln!(f)?;
        for Partition { name, holds, .. } in &self.partitions {
            match holds {
                Holds::Blank => writeln!(f, "{name}: blank"),
                Holds::FlatImage(program) => writeln!(f, "{name}: {program}"),
                Holds::Settings { copies: [first, second] } => {
                    writeln!(f, "{name}: copy 1 is {first}, copy 2 is {second}")
                }
                Holds::Kernel(kernel) => writeln!(f, "{name}: {kernel}"),
                Holds::Data { format } => writeln!(f, "{name}: {format}"),
            }?;
        }
        self.loader_slots.iter().try_for_each(|slot| writeln!(f, "{slot}"))?;
        self.slots.iter().try_for_each(|(slot, status)| writeln!(f, "slot {slot} {status}"))?;
        writeln!(
            f,
            "\nSettings ({}):",
            if self.settings_saved { "saved" } else { "none saved; the defaults" }
        )?;
        for (name, value) in &self.settings {
            // A dump comes from elsewhere, and must not steer the terminal.
            writeln!(f, "  {}", format!("{name}={value}").replace(char::is_control, "?"))?;
        }
        writeln!(f, "\n/etc/fw_env.config:")?;
        self.fw_env_config.lines().try_for_each(|line| writeln!(f, "  {line}"))
    }
}
