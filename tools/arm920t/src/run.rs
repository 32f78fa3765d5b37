//! The fetch loop, and the interrupts and deadlines that break into it.

use crate::decode::{self, Instruction};
use crate::execute::{self, Handler};
use crate::outcome::{Outcome, Trap};
use crate::registers::PC;
use crate::{Bus, Cpu, Exit, Width};
use std::cell::RefCell;

/// An instruction made ready to run.
#[derive(Clone, Copy)]
struct Prepared {
    handler: Handler,
    encoding: u32,
    /// [`Instruction::reads`].
    reads: u16,
    /// [`Instruction::passes`].
    passes: u16,
    instruction: Instruction,
}

impl Prepared {
    #[inline(never)]
    fn new(encoding: u32, thumb: bool) -> Self {
        let instruction = if thumb { decode::thumb(encoding) } else { decode::arm(encoding) };
        let handler = execute::handler(&instruction, thumb);
        Prepared { handler, encoding, reads: instruction.reads(), passes: instruction.passes(), instruction }
    }
}

const MEMO_SLOTS: usize = 1 << 14;

/// Recently decoded instructions of one set, by address. Each is checked against the encoding just fetched, so
/// the memo never needs invalidating, is no part of a snapshot and serves every processor on the thread.
type Memo = [Prepared; MEMO_SLOTS];

fn new_memo(thumb: bool) -> Box<Memo> {
    let slots = vec![Prepared::new(0, thumb); MEMO_SLOTS].into_boxed_slice();
    slots.try_into().unwrap_or_else(|_| unreachable!("the length is the array's"))
}

thread_local! {
    static MEMOS: RefCell<[Box<Memo>; 2]> = RefCell::new([false, true].map(new_memo));
}

impl Cpu {
    /// Runs until the bus's deadline or another [`Exit`].
    pub fn run(&mut self, bus: &mut dyn Bus) -> Exit {
        self.sample(bus);
        MEMOS.with_borrow_mut(|memos| {
            loop {
                if self.now >= self.deadline {
                    return Exit::Deadline;
                }
                self.loop_until = self.deadline;
                let exit = if self.tally.is_some() {
                    self.advance_once(bus, memos)
                } else {
                    self.advance(bus, memos)
                };
                if let Some(exit) = exit {
                    return exit;
                }
            }
        })
    }

    /// Executes one instruction, or enters a pending interrupt, whatever the deadline.
    pub fn step(&mut self, bus: &mut dyn Bus) -> Exit {
        self.sample(bus);
        MEMOS.with_borrow_mut(|memos| self.advance_once(bus, memos)).unwrap_or(Exit::Deadline)
    }

    fn advance_once(&mut self, bus: &mut dyn Bus, memos: &mut [Box<Memo>; 2]) -> Option<Exit> {
        self.leave_loop();
        self.charge(|cpu| cpu.advance(bus, memos))
    }

    /// Enters an interrupt, or executes at least one instruction and goes on until `loop_until`.
    fn advance(&mut self, bus: &mut dyn Bus, [arm, thumb]: &mut [Box<Memo>; 2]) -> Option<Exit> {
        if self.waiting && self.requests == 0 {
            return Some(Exit::Waiting);
        }
        self.waiting = false;
        if let Some(interrupt) = self.interrupt() {
            self.spend(1);
            self.take(interrupt, self.pc);
        } else if self.registers.thumb() {
            self.fetch_loop::<true>(bus, thumb);
        } else {
            self.fetch_loop::<false>(bus, arm);
        }
        self.exit.take()
    }

    fn fetch_loop<const THUMB: bool>(&mut self, bus: &mut dyn Bus, memo: &mut Memo) {
        loop {
            let pc = self.pc;
            if let Err(trap) = self.execute_next::<THUMB>(bus, memo) {
                return self.abandon(trap, pc);
            }
            if self.now >= self.loop_until {
                return;
            }
        }
    }

    #[inline(always)]
    fn execute_next<const THUMB: bool>(&mut self, bus: &mut dyn Bus, memo: &mut Memo) -> Outcome {
        let width = if THUMB { Width::Half } else { Width::Word };
        let (pc, size) = (self.pc, width.bytes());
        self.registers.set(PC, pc.wrapping_add(2 * size));
        self.pc = pc.wrapping_add(size);
        self.instructions += 1;
        self.now += self.period;

        let encoding = match self.icache.quick_read(pc, width) {
            Some(encoding) => encoding,
            None => self.fetch(bus, pc, width)?,
        };
        let prepared = &mut memo[(pc / size) as usize % MEMO_SLOTS];
        if prepared.encoding != encoding {
            *prepared = Prepared::new(encoding, THUMB);
        }

        let loading = self.loading;
        self.loading = loading >> 16;
        if loading as u16 & prepared.reads != 0 {
            self.spend(1 + u32::from((loading >> 16) as u16 & prepared.reads != 0));
        }
        if u32::from(prepared.passes) >> self.registers.flags & 1 == 0 {
            return Ok(());
        }
        (prepared.handler)(self, &prepared.instruction, bus)
    }

    /// Deals with the instruction at `pc`, which did not complete.
    #[cold]
    fn abandon(&mut self, trap: Trap, pc: u32) {
        match trap {
            Trap::Exception(exception) => self.take(exception, pc),
            Trap::Stop => {
                self.pc = pc;
                self.instructions -= 1;
                if self.exit == Some(Exit::Breakpoint) {
                    self.now -= self.period;
                }
            }
        }
    }
}
