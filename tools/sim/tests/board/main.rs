//! The board's models, driven by tiny programs.

mod ageing;
mod dma;
mod drivers;
mod faults;
mod files;
mod nand;
mod nor;
mod program;
mod registers;
mod running;
mod soc;
mod timing;
mod traps;
