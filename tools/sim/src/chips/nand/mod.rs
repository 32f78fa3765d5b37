//! A raw NAND chip: `protocol` is its pins, `array` its cells, and `image` where their contents come from.

mod ageing;
mod array;
mod image;
mod protocol;
mod reading;
mod writing;

pub use array::NandArray;
pub(crate) use protocol::NandChip;
