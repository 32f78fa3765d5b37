//! NAND flash: its shape, the operations of a chip, and reading and writing it safely.
//!
//! | To | Use |
//! |---|---|
//! | read bytes, with bad blocks skipped and flipped bits repaired | [`Reader`] |
//! | write and verify them | [`Writer`], [`erase`] |
//! | read a kernel or a loader, letting its checksum settle all doubts | [`Reading`] |
//! | rewrite what that had to repair | [`refresh`] |

#![cfg_attr(not(test), no_std)]
#![cfg_attr(target_os = "none", feature(optimize_attribute))]
#![forbid(unsafe_code)]

mod blank;
mod chip;
pub mod ecc;
mod erase;
mod geometry;
mod good;
mod label;
mod outcome;
mod read;
mod refresh;
mod retire;
mod stand_in;
mod stored;
mod survey;
mod verify;
mod walk;
pub mod wear;
mod write;

pub use blank::{is_erased, is_unused};
pub use chip::{Chip, Condition, MAX_PAGE, MAX_SPARE, PageBuffer, UNCHECKED_BYTES};
pub use erase::{Erased, erase, scrub};
pub use geometry::{Block, Geometry, Page};
pub use good::{blocks, first_good, last_good};
pub use label::{is_stand_in, remove_label};
pub use outcome::{Phase, Progress, Watcher, WriteError};
pub use read::{REREADS, Reader};
pub use refresh::{BYTES_PER_REFRESH, Left, REFRESHES_PER_BLOCK, Refreshed, refresh};
pub use retire::{FAILURES_IN_A_ROW, mark_bad};
pub use stepstone_io::FlashError as Error;
pub use stored::{Clues, Judgement, Reading};
pub use survey::Protection;
pub use verify::{is_steady, reads_back};
pub use walk::{Route, StandIn, Walk};
pub use write::{Method, Writer, YAFFS2_CHUNK, yaffs2_tags};
