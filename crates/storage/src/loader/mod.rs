//! Where the two loaders are in NAND, and how they are replaced.
//!
//! Block 0 holds the small loader. The full one has two slots, and the small one starts the newer of those that are
//! labelled for it. An update writes the other slot, so no moment of it leaves the board without a loader:
//!
//! | Step | Slot 1 | Slot 2 | What starts |
//! |---|---|---|---|
//! | before | sequence 6 | sequence 7 | slot 2 |
//! | during | no label, or a wrong CRC | sequence 7 | slot 2 |
//! | after | sequence 8 | sequence 7 | slot 1, and slot 2 if that hangs |

mod install;
mod place;

pub use install::{Error, Outcome, Update, Wishes, examine_program, read_slot};
pub use place::{NoRoom, PARTITION_KIB, Place, Stored, check_lender, reach};
