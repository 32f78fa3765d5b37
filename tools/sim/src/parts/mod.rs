//! The types of memory chip that a board can carry. How they behave is in `chips`.

pub(crate) mod nand;
pub(crate) mod nor;
pub(crate) mod ram;
