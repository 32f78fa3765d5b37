//! A strict, timed model of the ARM920T processor: the ARMv4T core, CP15, the MMU and its TLBs, both caches
//! with their contents, and the write buffer. It sees the machine only through [`Bus`].
//!
//! | Module | Job |
//! |---|---|
//! | `decode` | an ARM word or Thumb halfword to an `Instruction`, as a pure function |
//! | `units` | the caches, the TLBs and the other parts that a [`Cpu`] holds |
//! | `execute` | what each `Instruction` does |
//! | `run` | the fetch loop, interrupts and deadlines |
//! | `memory` | from a virtual address through TLB, cache and write buffer to the bus |
//! | [`timing`] | every cycle count |
//!
//! Not modelled: big-endian operation, the CP15 test registers, external aborts, and the bus time of
//! instructions that are prefetched but never executed.

#![forbid(unsafe_code)]

mod bits;
mod bus;
mod cp15;
mod cpu;
mod debug;
mod decode;
mod exception;
mod execute;
mod memory;
mod outcome;
mod profile;
mod ram;
mod registers;
mod rules;
mod run;
pub mod timing;
mod units;

pub use bus::{Access, Bus, Kind, Pins, Time, Width};
pub use cpu::Cpu;
pub use decode::is_newer;
pub use outcome::{Exception, Exit, Taken};
pub use ram::Ram;
pub use rules::{Rule, Violation};
pub use units::{cp15::BusMode, tally::Cost, watches::Watch};
