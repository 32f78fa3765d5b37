//! The processor's state, and what the machine may ask of it.

use crate::registers::{PC, Registers};
use crate::units::cp15::{BusMode, Cp15};
use crate::units::{cache::Cache, tally::Tally, tlb::Tlb, watches::Debug, write_buffer::WriteBuffer};
use crate::{Exit, Rule, Taken, Time, timing};

/// An ARM920T. A clone is a snapshot.
#[derive(Clone)]
pub struct Cpu {
    pub(crate) registers: Registers,
    /// The address of the next instruction.
    pub(crate) pc: u32,
    pub(crate) now: Time,
    /// The core clock's period.
    pub(crate) period: Time,
    /// When the fetch loop must next look up: the deadline, or 0 if something else needs attention.
    pub(crate) loop_until: Time,
    pub(crate) instructions: u64,
    /// Cycles beyond the first of each instruction.
    extra_cycles: u64,
    /// Registers that a load has yet to deliver: to the next instruction in the low half, and to the one after
    /// it in the high half.
    pub(crate) loading: u32,
    pub(crate) icache: Box<Cache>,
    pub(crate) dcache: Box<Cache>,
    pub(crate) itlb: Box<Tlb>,
    pub(crate) dtlb: Box<Tlb>,
    pub(crate) write_buffer: WriteBuffer,
    /// Instructions that were already in the pipeline when the MMU was switched: their addresses and encodings,
    /// next one last.
    pub(crate) prefetched: Vec<(u32, u32)>,
    pub(crate) cp15: Cp15,
    pub(crate) deadline: Time,
    /// The interrupts that are requested, each as the status bit that masks it.
    pub(crate) requests: u32,
    /// What each bus request loses to crossing between the clocks.
    pub(crate) crossing: Time,
    pub(crate) waiting: bool,
    /// Why the run must end, once something has ended it.
    pub(crate) exit: Option<Exit>,
    pub(crate) last_exception: Option<Taken>,
    pub(crate) relaxed: [bool; Rule::ALL.len()],
    pub(crate) debug: Debug,
    pub(crate) tally: Option<Tally>,
    noise: fastrand::Rng,
}

impl Cpu {
    /// A processor just out of reset at time 0, its registers holding noise made from `seed`.
    pub fn new(seed: u64) -> Self {
        let mut noise = fastrand::Rng::with_seed(seed);
        Cpu {
            registers: Registers::new(&mut noise),
            pc: 0,
            now: 0,
            period: 0,
            loop_until: 0,
            instructions: 0,
            extra_cycles: 0,
            loading: 0,
            icache: Box::default(),
            dcache: Box::default(),
            itlb: Box::default(),
            dtlb: Box::default(),
            write_buffer: WriteBuffer::default(),
            prefetched: Vec::new(),
            cp15: Cp15::default(),
            deadline: 0,
            requests: 0,
            crossing: 0,
            waiting: false,
            exit: None,
            last_exception: None,
            relaxed: [false; Rule::ALL.len()],
            debug: Debug::default(),
            tally: None,
            noise,
        }
    }

    /// Resets the core and empties the caches. Time, counters, breakpoints and relaxed rules stay.
    pub fn reset(&mut self) {
        *self = Cpu {
            now: self.now.max(self.write_buffer.bus_free()),
            instructions: self.instructions,
            extra_cycles: self.extra_cycles,
            relaxed: self.relaxed,
            debug: std::mem::take(&mut self.debug),
            tally: self.tally.take(),
            ..Cpu::new(self.noise.u64(..))
        };
    }

    /// The time that the core has reached.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// Lets time pass with the core stopped. Does nothing if `time` is past.
    pub fn advance_to(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    /// Whether the core waits for an interrupt.
    pub fn is_waiting(&self) -> bool {
        self.waiting
    }

    /// Instructions executed, including those whose condition failed.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// Core cycles spent executing, without the time stalled on the bus.
    pub fn cycles(&self) -> u64 {
        self.instructions + self.extra_cycles
    }

    /// The address of the next instruction.
    pub fn pc(&self) -> u32 {
        self.pc
    }

    /// Register 0 to 15 of the current mode; 15 is [`Cpu::pc`].
    pub fn register(&self, index: usize) -> u32 {
        if index == PC.into() { self.pc } else { self.registers.get(index as u8) }
    }

    /// Sets register 0 to 15 of the current mode.
    pub fn set_register(&mut self, index: usize, value: u32) {
        if index == PC.into() {
            self.pc = value & !1;
        } else {
            self.registers.set(index as u8, value);
        }
    }

    /// The current program status register.
    pub fn cpsr(&self) -> u32 {
        self.registers.status()
    }

    /// The control register, CP15 c1.
    pub fn control(&self) -> u32 {
        self.cp15.control.bits()
    }

    /// How the core is clocked.
    #[inline]
    pub fn bus_mode(&self) -> BusMode {
        self.cp15.bus_mode()
    }

    /// The latest exception since reset. It often explains why a program has strayed.
    pub fn last_exception(&self) -> Option<Taken> {
        self.last_exception
    }

    /// Stops diagnosing `rule`.
    pub fn relax(&mut self, rule: Rule) {
        self.relaxed[rule as usize] = true;
    }

    /// The address of the instruction being fetched or executed.
    #[inline]
    pub(crate) fn current_pc(&self) -> u32 {
        self.registers.get(PC).wrapping_sub(2 * self.registers.instruction_size())
    }

    /// Adds cycles to the current instruction. Earlier loads finish meanwhile.
    #[inline]
    pub(crate) fn spend(&mut self, cycles: u32) {
        self.now += Time::from(cycles) * self.period;
        self.extra_cycles += u64::from(cycles);
        self.loading = 0;
    }

    /// Skips the turns that a cached branch to itself would take before the fetch loop next looks up.
    pub(crate) fn spin(&mut self) {
        let turn = Time::from(1 + timing::REFILL) * self.period;
        let turns = self.loop_until.saturating_sub(self.now) / turn;
        self.now += turns * turn;
        self.instructions += turns;
        self.extra_cycles += turns * u64::from(timing::REFILL);
    }

    /// Makes the fetch loop end after this instruction.
    #[inline]
    pub(crate) fn leave_loop(&mut self) {
        self.loop_until = 0;
    }
}
