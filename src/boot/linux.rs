//! The hand-over to Linux.

use super::stop::last_chance;
use super::{Error, guard, program};
use crate::board::Board;
use crate::board::console::{self, Hex};
use crate::println;
use stepstone_formats::image::uimage::Contents;
use stepstone_formats::linux::COMMAND_LINE_MAX;
use stepstone_formats::load::{Kernel, Start};
use stepstone_hal::dm9000_ports;
use stepstone_io::number::{hex, octets};
use stepstone_storage::bootargs;
use stepstone_storage::slots::{Attempt, Slot};

/// How long a kernel on trial has to reach its watchdog driver. The hardware can count 42 seconds.
const TRIAL_TIMEOUT_MS: u32 = 30_000;

/// `bootargs`, with the partitions and the slot added.
pub struct CommandLine(heapless::String<COMMAND_LINE_MAX>);

impl CommandLine {
    /// The command line for a slot, or for a board without slots. One too long is refused, never cut.
    pub fn new(board: &Board, attempt: Option<Attempt>) -> Result<Self, Error> {
        let mut line = heapless::String::new();
        bootargs::write(&board.settings, &board.partitions()?, attempt, &mut line)
            .map_err(|_| Error::LongCommandLine(COMMAND_LINE_MAX))?;
        Ok(Self(line))
    }
}

/// Starts a kernel that the user or a script chose. With two slots it gets the root of `slot`, or of the one that boots.
pub fn boot(board: &mut Board, kernel: Kernel, slot: Option<Slot>) -> Result<(), Error> {
    if kernel.header().is_some_and(|header| header.contents == Contents::STANDALONE) {
        return program::call(board, kernel.entry(), &mut core::iter::empty());
    }
    let slot = board.has_slots()?.then(|| slot.unwrap_or(Slot::booting(&board.settings)));
    let counted = board.attempt.filter(|attempt| Some(attempt.slot) == slot);
    let command_line = CommandLine::new(board, counted.or(slot.map(Attempt::chosen_by_hand)))?;
    let ready = prepare(board, kernel, &command_line)?;
    start(board, ready, counted.is_some_and(|attempt| attempt.is_trial()))
}

/// Writes the ATAGs or fills in the device tree.
pub fn prepare(board: &mut Board, kernel: Kernel, command_line: &CommandLine) -> Result<Start, Error> {
    let all = board.ram.for_linux();
    Ok(kernel.prepare(&mut board.ram.memory(), all, &command_line.0)?)
}

/// Enters Linux, with the watchdog running if it is on trial. It returns only to fail.
pub fn start(board: &mut Board, start: Start, is_trial: bool) -> Result<(), Error> {
    let machid = board.settings.get("machid").unwrap_or(board.settings.board().machid);
    let machine = hex(machid.trim_ascii()).ok_or(Error::MachineNumber)?;
    last_chance(board)?;
    let mut mac = [0; 6];
    if board.settings.get("ethaddr").is_some_and(|text| octets(text, b':', 16, &mut mac).is_some()) {
        dm9000_ports::set_address(mac);
    }
    if !start.initrd.is_empty() {
        println!("Initrd at {}", start.initrd);
    }
    // Short enough for the UART's FIFO, which sends it while Linux is already running.
    println!("Starting Linux at {}, machine {} (0x{:x})", Hex(start.entry), machine, machine);
    console::hand_over();
    guard::end(board);
    if is_trial {
        board.watchdog.start(TRIAL_TIMEOUT_MS).map_err(Error::Watchdog)?;
    }
    // SAFETY: only a kernel that has passed its checks, with its tags written, gives a `Start`.
    unsafe { stepstone_rt::start_kernel(machine, start.tags as usize, start.entry as usize) }
}
