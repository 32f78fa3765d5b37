//! Power, resets and sleep.

use super::{Machine, Power};
use crate::bus::{STEPPING_STONE_SIZE, Target};
use crate::memory::{Fill, Memory};
use crate::time::NEVER;
use crate::wires::block::{Block, SDRAM_BASE};
use crate::{BootSwitch, Error, RamImage, RamSize, ResetCause, Rule};
use arm920t::Bus;
use std::time::Duration;

/// What another loader leaves behind, as register writes.
const LOADER_SET_UP: [(u32, u32); 14] = [
    (0x5300_0000, 0),           // WTCON: off
    (0x4C00_0000, 0x0E10_0E10), // LOCKTIME: 300 us
    (0x4C00_0014, 5),           // CLKDIVN: 1:4:8
    (0x4C00_0004, 0x5_C011),    // MPLLCON: 400 MHz
    (0x4800_0000, 0x221D_1110), // BWSCON
    (0x4800_001C, 0x1_8005),    // BANKCON6: Trcd 3, 9 column bits
    (0x4800_0024, 0x94_04F5),   // REFRESH: Trp 3, Trc 8, 7.8 us
    (0x4800_0028, 0xB1),        // BANKSIZE: 64 MiB
    (0x4800_002C, 0x30),        // MRSRB6: CAS latency 3
    (0x5600_0070, 0xA0),        // GPHCON: TXD0 and RXD0
    (0x5000_0000, 3),           // ULCON0: 8N1
    (0x5000_0028, 26),          // UBRDIV0: 115200 baud
    (0x5000_0008, 7),           // UFCON0: FIFOs on
    (0x5000_0004, 5),           // UCON0: polled
];

/// BANKCON6 with 10 column bits, and BANKSIZE.
const LOADER_SET_UP_FOR_128_MIB: [(u32, u32); 2] = [(0x4800_001C, 0x1_8006), (0x4800_0028, 0xB2)];

/// `mrc p15, 0, r0, c1, c0; orr r0, r0, #0xC0000000; mcr p15, 0, r0, c1, c0`: the asynchronous bus mode.
const LOADER_CODE: [u32; 3] = [0xEE11_0F10, 0xE380_0103, 0xEE01_0F10];

impl Machine {
    /// Cuts the power at this very moment and restores it.
    ///
    /// A program or an erase that is under way is left half done, RAM turns to noise, and bytes in the UART are lost.
    pub fn power_cycle(&mut self) {
        self.restart(ResetCause::PowerOn);
    }

    /// Presses the reset button. SDRAM keeps its contents, and the NAND chip goes on with what it was doing.
    pub fn reset(&mut self) {
        self.restart(ResetCause::Button);
    }

    /// Where the boot switch stands.
    pub fn boot_switch(&self) -> BootSwitch {
        self.board.cx.boot
    }

    /// Moves the boot switch with the power off.
    pub fn power_cycle_from(&mut self, boot: BootSwitch) {
        self.board.cx.boot = boot;
        self.power_cycle();
    }

    /// Whether the SoC is in sleep mode. A key that is set up as an external interrupt wakes it, masked or not.
    pub fn is_asleep(&self) -> bool {
        self.power == Power::Asleep
    }

    /// The cause and board time of every reset, starting with the first power-on.
    pub fn resets(&self) -> &[(ResetCause, Duration)] {
        &self.resets
    }

    fn reset_devices(&mut self, cause: ResetCause) {
        let board = &mut self.board;
        board.cx.reset_cause = cause;
        board.cx.requests.clear();
        // The watchdog resets only the SoC, so it can leave the NOR chip busy or showing its ID.
        if cause != ResetCause::Watchdog {
            board.nor.reset(&mut board.cx);
        }
        for block in Block::ALL {
            board.with_device(block, |device, cx| {
                cx.wake_at(NEVER);
                device.reset(cx);
            });
        }
        board.rewire();
    }

    pub(super) fn restart(&mut self, cause: ResetCause) {
        self.reset_devices(cause);
        self.cpu.reset();
        self.cpu.advance_to(self.board.cx.now);
        self.power = Power::Running;
        self.resets.push((cause, self.now()));
        let cx = &mut self.board.cx;
        (cx.waking, cx.last_traffic) = (cause == ResetCause::WakeUp, cx.now);
        if matches!(cause, ResetCause::PowerOn | ResetCause::WakeUp) {
            self.board.stepping_stone = Memory::new(STEPPING_STONE_SIZE, Fill::Noise(cx.rng.u64(..)));
        }
        if cx.boot == BootSwitch::Nand {
            self.fill_stepping_stone();
        }
    }

    /// The SoC's own boot copy: no ECC, and no look at bad-block markers.
    fn fill_stepping_stone(&mut self) {
        let chip = &mut self.board.devices.nand.chip;
        self.cpu.advance_to(chip.busy.end);
        chip.booted_from();
        let bytes = chip.array.data(0, STEPPING_STONE_SIZE as usize);
        self.board.stepping_stone.store_bytes(0, &bytes);
    }

    pub(super) fn fall_asleep(&mut self) {
        let (cx, sdram) = (&mut self.board.cx, &mut self.board.devices.memory.sdram);
        if sdram.settings.mode_sent && !(sdram.settings.self_refresh && sdram.settings.clock_held) {
            let detail =
                "the SoC went to sleep without self-refresh, or without MISCCR bits 19:17 to hold it";
            cx.broke(Rule::SdramRefresh, || detail.into());
            sdram.forget(cx);
        }
        self.reset_devices(ResetCause::WakeUp);
        self.board.with_device(Block::Watchdog, |_, cx| cx.wake_at(NEVER));
        self.power = Power::Asleep;
    }

    /// Does what a JTAG adapter or another loader would to start a program.
    pub(super) fn start_in_ram(&mut self, program: &RamImage) -> Result<(), Error> {
        let RamImage { address, ref bytes } = *program;
        let ram = self.board.cx.ram_size;
        let (place, capacity, offset) = match self.board.decode(address) {
            Target::SteppingStone(offset) => ("the stepping stone", STEPPING_STONE_SIZE, offset),
            _ => (ram.description(), ram.bytes(), address.wrapping_sub(SDRAM_BASE)),
        };
        if !address.is_multiple_of(4) {
            return Err(Error::Unaligned(address));
        }
        let size = bytes.len() as u64;
        if u64::from(offset) + size.max(1) > capacity.into() {
            return Err(Error::DoesNotFit { place, address, size });
        }
        if matches!(self.board.decode(address), Target::Sdram(_)) {
            self.set_up_as_a_loader(address);
        }
        for (&byte, address) in bytes.iter().zip(address..) {
            self.board.poke(address, byte);
        }
        self.cpu.set_register(15, address);
        Ok(())
    }

    fn set_up_as_a_loader(&mut self, scratch: u32) {
        let larger = (self.board.cx.ram_size == RamSize::Mb128).then_some(LOADER_SET_UP_FOR_128_MIB);
        for (address, value) in LOADER_SET_UP.into_iter().chain(larger.into_iter().flatten()) {
            self.write_register(address, value);
        }
        let scratch = scratch & !0xF;
        let cells = self.board.devices.memory.sdram.cells.clone();
        self.board
            .devices
            .memory
            .sdram
            .cells
            .words_mut(scratch - SDRAM_BASE, 3)
            .copy_from_slice(&LOADER_CODE);
        self.cpu.set_register(15, scratch);
        for _ in LOADER_CODE {
            self.cpu.step(&mut self.board);
        }
        self.board.devices.memory.sdram.cells = cells;
    }
}
