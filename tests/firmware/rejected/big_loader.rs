//! A loader that outgrows its NAND block.

#![no_std]
#![no_main]

stepstone_rt::link_option!(flash_limit = 128 << 10);

static PADDING: [u8; 128 << 10] = [1; 128 << 10];

#[stepstone_rt::entry]
fn main() {
    core::hint::black_box(&PADDING);
}
