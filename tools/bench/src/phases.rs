//! Times one boot and splits it into phases, by watching the board from outside.

use crate::conditions::{Conditions, KERNEL_OFFSET};
use crate::console::{LIMIT, expect, no_boot};
use crate::loaders::{Habit, Loader};
use anyhow::{Context, Result, bail};
use std::time::Duration;
use stepstone_board_tests::{Board, kernels};
use stepstone_formats::image::{Kind, LINUX_ADDRESS};
use stepstone_sim::{FlashAction, Machine, Profile, RegisterAccess, Stop, Symbols, Until};

pub const NAMES: [&str; 8] =
    ["Clocks", "SDRAM", "Own copy", "Settings", "Kernel read", "Checks", "Unpacking", "Hand-over"];
const CLOCKS: usize = 0;
const SDRAM: usize = 1;
const OWN_COPY: usize = 2;
const SETTINGS: usize = 3;
const KERNEL_READ: usize = 4;
const CHECKS: usize = 5;
const UNPACKING: usize = 6;
const HAND_OVER: usize = 7;

/// One boot, in board time.
pub struct Boot {
    /// In the order of [`NAMES`]; they add up to the whole.
    pub phases: [Duration; NAMES.len()],
    /// From the kernel's first page to its last, with whatever was done meanwhile.
    pub reading: Duration,
    /// Stepstone only.
    pub profile: Option<Profile>,
    /// The form of the kernel, if it was chosen from several.
    pub form: Option<&'static str>,
}

impl Boot {
    pub fn total(&self) -> Duration {
        self.phases.iter().sum()
    }

    /// `text`, and then the form if there was a choice.
    pub fn label(&self, text: &str) -> String {
        self.form.map_or(text.to_owned(), |form| format!("{text}, {form}"))
    }
}

/// From reset to the first instruction of `kernel` or, if that is given, of what it unpacks to.
///
/// It fails unless the kernel arrives intact.
pub fn measure(
    loader: &Loader,
    conditions: Conditions,
    kernel: &[u8],
    unpacked: Option<&[u8]>,
) -> Result<Boot> {
    let is_zimage = Kind::of(kernel) == Kind::ZImage;
    // Stepstone and barebox place a zImage by its length; the others read to a fixed place.
    let placed = is_zimage && (loader.is_ours() || matches!(loader.habit, Habit::Barebox(_)));
    let entry = if placed { entry_address(loader, conditions, kernel.len())? } else { LINUX_ADDRESS };
    let mut board = loader.board(conditions, kernel)?;
    let reset = board.now();
    board.take_flash_log();
    board.log_flash_reads(true);
    if loader.is_ours() {
        board.start_profile();
    }
    let early = early_accesses(&mut board)?;
    run_to(&mut board, entry)?;
    let entered = board.now();
    let profile = loader.is_ours().then(|| board.take_profile(&our_symbols()));
    let expected = if is_zimage { kernel } else { unpacked.unwrap_or(kernel) };
    if board.physical_memory(entry, expected.len()) != expected {
        bail!("damaged");
    }
    if let Some(unpacked) = unpacked.filter(|_| is_zimage) {
        board.step()?;
        run_to(&mut board, LINUX_ADDRESS)?;
        if board.physical_memory(LINUX_ADDRESS, unpacked.len()) != unpacked {
            bail!("damaged");
        }
    }

    // Each mark starts a phase.
    let mut marks = vec![(reset, CLOCKS)];
    marks.extend(early.iter().filter_map(|access| Some((access.time, phase_of(access)?))));
    let reads = Reads::of(&board, conditions);
    let (kernel_start, kernel_end) = (reads.kernel_start(), reads.end());
    // A plain boot of ours copies only the small loader.
    let own_length = if loader.is_ours() { crate::firmware().flat.len() } else { loader.image.len() };
    let copied = reads.last_of(own_length as u32 - 1, kernel_start).filter(|_| !conditions.from_nor);
    marks.extend([(copied.unwrap_or(reads.start()), SETTINGS), (kernel_start, KERNEL_READ)]);
    marks.extend([(kernel_end, HAND_OVER), (entered, UNPACKING), (board.now(), UNPACKING)]);
    marks.sort_by_key(|&(time, _)| time);
    let mut phases = [Duration::ZERO; NAMES.len()];
    marks.windows(2).for_each(|pair| phases[pair[0].1] += pair[1].0 - pair[0].0);

    // Stepstone checks and unpacks page by page, so only its profile can tell these from the reading.
    for line in profile.iter().flat_map(|profile| &profile.lines) {
        let is = |modules: &[&str]| modules.iter().any(|module| line.name.contains(module));
        let phase = match () {
            () if is(&["::ecc::", "::parity::", "::survey::", "::crc::"]) => CHECKS,
            () if is(&["::unpack::"]) => UNPACKING,
            () => continue,
        };
        let moved = line.time.min(phases[KERNEL_READ]);
        phases[KERNEL_READ] -= moved;
        phases[phase] += moved;
    }
    Ok(Boot { phases, reading: kernel_end - kernel_start, profile, form: None })
}

pub fn our_symbols() -> Symbols {
    Symbols::from_elf(&crate::firmware().elf).expect("the loader has symbols")
}

/// Where the loader enters a zImage of this length, as a probe in its place reports.
fn entry_address(loader: &Loader, conditions: Conditions, length: usize) -> Result<u32> {
    let mut board = loader.board(conditions, &kernels::zimage(length))?;
    expect(&mut board, kernels::RUNNING)?;
    Ok(board.cpu().register(kernels::ADDRESS_REGISTER))
}

fn run_to(board: &mut Machine, address: u32) -> Result<()> {
    match board.run(&Until::after(LIMIT).pc(address)) {
        Ok(Stop::Pc(_)) => Ok(()),
        outcome => Err(no_boot(board, outcome)),
    }
}

/// Runs until the first NAND page is asked for, and returns the register accesses up to then.
fn early_accesses(board: &mut Board) -> Result<Vec<RegisterAccess>> {
    let deadline = board.now() + LIMIT;
    board.trace_registers(true);
    while board.flash_log().is_empty() && board.now() < deadline {
        board.run_for(Duration::from_micros(100)).context("no boot")?;
    }
    let mut accesses = board.take_trace();
    board.trace_registers(false);
    accesses.retain(|access| board.flash_log().first().is_none_or(|read| access.time < read.start));
    Ok(accesses)
}

fn phase_of(access: &RegisterAccess) -> Option<usize> {
    match access.name {
        _ if !access.written => None,
        "LOCKTIME" | "CLKDIVN" | "MPLLCON" | "UPLLCON" => Some(CLOCKS),
        "BWSCON" | "REFRESH" => Some(SDRAM),
        "NFCONF" | "UBRDIV" => Some(OWN_COPY),
        _ => None,
    }
}

/// When each page was read.
struct Reads {
    pages: Vec<(u32, Duration)>,
    page_size: u32,
}

impl Reads {
    fn of(board: &Machine, conditions: Conditions) -> Self {
        let pages = board.flash_log().iter().filter_map(|operation| match operation.action {
            FlashAction::Read(page) => Some((page, operation.start)),
            _ => None,
        });
        Self { pages: pages.collect(), page_size: conditions.part.page_size() as u32 }
    }

    fn start(&self) -> Duration {
        self.pages[0].1
    }

    fn end(&self) -> Duration {
        self.pages[self.pages.len() - 1].1
    }

    fn last_of(&self, offset: u32, before: Duration) -> Option<Duration> {
        let wanted = |&&(page, time): &&(u32, Duration)| page == offset / self.page_size && time < before;
        self.pages.iter().rfind(wanted).map(|&(_, time)| time)
    }

    /// A block's first page is also read for its bad-block marker, so the last time is the one that counts.
    fn kernel_start(&self) -> Duration {
        self.last_of(KERNEL_OFFSET, Duration::MAX).expect("the kernel was read")
    }
}
