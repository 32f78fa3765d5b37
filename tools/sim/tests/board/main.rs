//! The board's models, driven by tiny programs.

mod ageing;
mod boards;
mod dma;
mod drivers;
mod faults;
mod files;
mod header;
mod lcd;
mod nand;
mod nor;
mod program;
mod registers;
mod running;
mod soc;
mod timing;
mod traps;
