//! NAND flash: its shape, the operations of a chip, and reading and writing it safely.

#![cfg_attr(not(test), no_std)]
#![cfg_attr(target_os = "none", feature(optimize_attribute))]

mod chip;
pub mod ecc;
mod erase;
mod geometry;
mod good;
mod outcome;
mod read;
mod survey;
pub mod wear;
mod write;

pub use chip::{Chip, MAX_PAGE, MAX_SPARE, PageBuffer};
pub use erase::{Erased, erase, mark_bad, scrub};
pub use geometry::{Block, Geometry, Page};
pub use good::{blocks, first_good, last_good};
pub use outcome::{Phase, Progress, Watcher, WriteError};
pub use read::Reader;
pub use stepstone_io::FlashError as Error;
pub use survey::Protection;
pub use write::{Method, Writer, YAFFS2_CHUNK, is_erased};
