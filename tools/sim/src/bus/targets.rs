//! What an access costs at each kind of target, and the rules that it can break there.

use super::{BANK_SIZE, Board, STEPPING_STONE_BESIDE_NOR, STEPPING_STONE_SIZE};
use crate::context::Request;
use crate::time::{Time, to_duration};
use crate::timing::estimate;
use crate::wires::block::{Block, Via};
use crate::{BootSwitch, RegisterAccess, Rule};
use arm920t::{Access, Bus, Kind, Width};

/// A zImage opens with `mov r0, r0`, and has a magic number at this offset.
const ZIMAGE_FIRST_WORD: u32 = 0xE1A0_0000;
const ZIMAGE_MAGIC: (u32, u32) = (0x24, 0x016F_2818);

impl Board {
    /// Spends the time of an SDRAM transfer, and says whether the chips took part.
    #[inline]
    pub(super) fn use_sdram(
        &mut self,
        access: Access,
        cell: u32,
        words: usize,
        reading: bool,
        now: &mut Time,
    ) -> bool {
        let sound = !self.devices.memory.sdram.has_complaints() && !self.cx.waking;
        let answers = sound || self.check_sdram(access, reading, *now);
        *now = self.devices.memory.sdram.transfer(cell, words, reading, *now, self.cx.clocks.estimated);
        answers
    }

    #[cold]
    fn check_sdram(&mut self, access: Access, reading: bool, now: Time) -> bool {
        let cx = self.blame(access, now);
        if cx.waking && !reading {
            cx.broke(Rule::WakeUp, || "SDRAM was written after a wake-up, with GSTATUS2 unread".into());
        }
        self.devices.memory.sdram.complain(&mut self.cx);
        self.devices.memory.sdram.is_awake()
    }

    /// Looks at a word that the processor is about to use. `fill` is what was there from the start.
    #[inline]
    pub(super) fn inspect(&mut self, access: Access, word: u32, fill: u32, now: Time) {
        if word == fill || word == u32::MAX {
            self.report_unwritten(access, word, now);
        } else if word == ZIMAGE_FIRST_WORD
            && access.kind == Kind::Fetch
            && self.peek(access.address + ZIMAGE_MAGIC.0) == Some(ZIMAGE_MAGIC.1)
        {
            self.blame(access, now).request(Request::CheckLinuxEntry);
        }
    }

    #[cold]
    fn report_unwritten(&mut self, access: Access, word: u32, now: Time) {
        let what = if word == u32::MAX { "erased flash" } else { "noise that was in RAM at power-on" };
        if access.kind == Kind::Fetch {
            self.blame(access, now).broke(Rule::NoCode, || format!("the instruction {word:#010x} is {what}"));
        } else if word != u32::MAX {
            self.blame(access, now).broke(Rule::UninitialisedRead, || format!("{word:#010x} is {what}"));
        }
    }

    fn use_nor(&mut self, access: Access, now: &mut Time) {
        *now += estimate::AHB * self.cx.clocks.estimated + self.cx.banks[0].access_time(access.width);
        self.blame(access, *now);
        self.nor.check_timing(&mut self.cx);
    }

    pub(super) fn load_nor(&mut self, access: Access, offset: u32, now: &mut Time) -> u32 {
        self.use_nor(access, now);
        if !self.nor.shows_array(*now) && (access.cached || access.kind != Kind::Data) {
            self.cx
                .broke(Rule::NorBusy, || "the chip answered with its status or ID, not its contents".into());
        }
        let low = u32::from(self.nor.read(offset, *now));
        let value = match access.width {
            Width::Byte => low >> (8 * (offset % 2)) & 0xFF,
            Width::Half => low,
            Width::Word => low | u32::from(self.nor.read(offset + 2, *now)) << 16,
        };
        if access.kind == Kind::Fetch && (access.address ^ access.pc) & 0x1C == 0 {
            self.inspect(access, self.nor.cells.word(offset), u32::MAX, *now);
        }
        value
    }

    pub(super) fn store_nor(&mut self, access: Access, offset: u32, value: u32, now: &mut Time) {
        self.use_nor(access, now);
        self.nor.write(offset, value as u16, &mut self.cx);
        if access.width == Width::Word {
            self.nor.write(offset + 2, (value >> 16) as u16, &mut self.cx);
        }
    }

    /// Reads a register, or writes it if there is a value.
    pub(super) fn use_register(
        &mut self,
        block: Block,
        access: Access,
        written: Option<u32>,
        now: &mut Time,
    ) -> u32 {
        let (base, via, _) = block.wiring();
        *now += match via {
            Via::Ahb => estimate::AHB * self.cx.clocks.estimated,
            Via::Apb => estimate::APB * self.cx.clocks.estimated,
            Via::Bank(bank) => {
                estimate::AHB * self.cx.clocks.estimated + self.cx.banks[bank].access_time(access.width)
            }
        };
        self.blame(access, *now);
        let (cx, device, offset) = (&mut self.cx, self.devices.get(block), access.address - base);
        cx.block = block;
        if access.cached || access.buffered {
            let how = if access.cached { "cached" } else { "buffered" };
            cx.broke(Rule::CachedRegisters, || {
                format!("the {block:?} block was reached through a {how} mapping")
            });
        }
        let Some(name) = device.register_name(offset) else {
            cx.broke(Rule::UnknownRegister, || {
                format!("the {block:?} block has no register at offset {offset:#x}")
            });
            return 0;
        };
        if !cx.clocks.reach(block) {
            cx.broke(Rule::ClockGated, || format!("{name} was used while the {block:?} block has no clock"));
            return 0;
        }
        let value = match written {
            Some(value) => {
                device.write(offset, access.width, value, cx);
                value
            }
            None => device.read(offset, access.width, cx) & access.width.mask(),
        };
        self.register_reads += u64::from(written.is_none());
        if let Some(trace) = &mut self.trace {
            let (time, written) = (to_duration(*now), written.is_some());
            trace.push(RegisterAccess { time, pc: access.pc, address: access.address, name, value, written });
        }
        *now = cx.now;
        if cx.rewire {
            self.rewire();
        } else if block == Block::Timers && written.is_some() {
            self.note_signals();
        }
        value
    }

    /// Objects to an address that is not in the manual's map. Silicon still has the stepping stone at 0x40000000
    /// after a NAND boot, as U-Boot ports that probe for it there show; for that the offset is returned.
    #[cold]
    pub(super) fn use_nothing(&mut self, access: Access, now: &mut Time) -> Option<u32> {
        *now += estimate::AHB * self.cx.clocks.estimated;
        let cx = self.blame(access, *now);
        let alias = access
            .address
            .checked_sub(STEPPING_STONE_BESIDE_NOR)
            .filter(|&offset| offset < STEPPING_STONE_SIZE);
        match (cx.boot, access.address / BANK_SIZE * BANK_SIZE) {
            (BootSwitch::Nand, 0) => {
                cx.broke(Rule::SteppingStone, || {
                    "only the first 4096 bytes were loaded, and NOR is out of reach".into()
                });
            }
            (_, STEPPING_STONE_BESIDE_NOR) => {
                let detail = "the manual does not put the stepping stone at this address";
                cx.missed(Rule::SteppingStone, alias.is_some(), || detail.into());
            }
            _ => cx.broke(Rule::EmptyBank, || "nothing answers at this address".into()),
        }
        alias
    }
}
