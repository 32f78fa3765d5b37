//! The way from a virtual address to the bus.
//!
//! ```text
//! fetch --> I-TLB --> I-cache ---------------------+
//!                                                  +--> bus
//! data  --> D-TLB --> D-cache --> write buffer ----+
//! ```
//!
//! Most accesses skip all of it: a cache keeps a *shortcut* to each line whose address has been translated and
//! checked, and drops it when anything that went into that verdict changes.

mod coherence;
mod data;
mod fetch;
mod interface;
mod mmu;
