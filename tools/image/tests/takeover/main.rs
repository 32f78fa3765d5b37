//! Taking over from other loaders, on a chip in memory that loses power.

#[path = "../flash/common.rs"]
#[expect(dead_code, reason = "the flash tests use the rest")]
mod common;
mod first_save;
