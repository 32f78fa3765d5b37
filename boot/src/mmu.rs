//! The page tables. The data cache works only with the MMU, and the MMU also catches stray pointers.
//!
//! | Virtual address | What | Cached |
//! |---|---|---|
//! | 0 | nothing, so that null pointers fault | |
//! | 0x0800_0000 | banks 1 to 5 | no |
//! | 0x3000_0000 | SDRAM, less a guard below each stack | yes |
//! | 0x4000_0000 | the stepping stone in NOR mode, and the registers | no |
//! | 0x8000_0000 | bank 0: NOR | no |
//! | 0xB000_0000 | SDRAM again | no |
//! | 0xFFFF_0000 | the image's first page, for its vectors | yes |

use crate::{symbol, symbols, words};
use stepstone_hal::cpu;
use stepstone_hal::memory::{NOR, SDRAM, SDRAM_UNCACHED};

const MIB: usize = 1 << 20;
const PAGE: usize = 4096;
const BANK: usize = 128 * MIB;
const DEVICES: usize = 0x4000_0000;
const DEVICES_END: usize = 0x6000_0000;
const HIGH_VECTORS: usize = 0xFFFF_0000;

// Descriptors, all in domain 0 and open for reading and writing.
const FAULT: usize = 0;
const SECTION: usize = 0xC12;
const PAGE_TABLE: usize = 0x11;
const SMALL_PAGE: usize = 0xFF2;
const WRITE_BACK: usize = 0xC;

/// One entry for each MiB, then one for each page of two of them.
#[repr(C)]
struct Tables {
    sections: [usize; 4096],
    stack_pages: [usize; MIB / PAGE],
    vector_pages: [usize; MIB / PAGE],
}

/// Builds the tables and turns on the MMU and the data cache.
///
/// # Safety
/// The MMU must be off, and interrupts masked.
#[inline(never)]
#[unsafe(link_section = ".stage.mmu")]
pub unsafe fn start() {
    let tables = symbol!(__page_tables) as *mut Tables;
    let (ram, sdram_size) = (symbol!(__ram_start), symbol!(__sdram_end) - SDRAM);
    // SAFETY: `link.ld` sets the tables' memory aside, and no range below leaves its table.
    unsafe {
        let sections = (&raw mut (*tables).sections).cast::<usize>();
        let stack_pages = (&raw mut (*tables).stack_pages).cast::<usize>();
        let vector_pages = (&raw mut (*tables).vector_pages).cast::<usize>();
        words::zero(core::ptr::slice_from_raw_parts_mut(tables.cast(), size_of::<Tables>() / 4));

        fill(sections.add(BANK / MIB), (SDRAM - BANK) / MIB, BANK | SECTION, MIB);
        fill(sections.add(SDRAM / MIB), sdram_size / MIB, SDRAM | SECTION | WRITE_BACK, MIB);
        fill(sections.add(DEVICES / MIB), (DEVICES_END - DEVICES) / MIB, DEVICES | SECTION, MIB);
        fill(sections.add(NOR / MIB), BANK / MIB, SECTION, MIB);
        fill(sections.add(SDRAM_UNCACHED / MIB), sdram_size / MIB, SDRAM | SECTION, MIB);

        // The MiB with the stacks is mapped page by page, leaving out the gap below each.
        sections.add(ram / MIB).write_volatile(stack_pages as usize | PAGE_TABLE);
        fill(stack_pages, MIB / PAGE, ram | SMALL_PAGE | WRITE_BACK, PAGE);
        let mut gap = (ram + size_of::<Tables>()).next_multiple_of(PAGE);
        let mut stacks = symbols::stacks().as_slice();
        while let [stack, rest @ ..] = stacks {
            fill(stack_pages.add((gap - ram) / PAGE), (stack.start - gap) / PAGE, FAULT, 0);
            (gap, stacks) = (stack.end, rest);
        }

        sections.add(HIGH_VECTORS / MIB).write_volatile(vector_pages as usize | PAGE_TABLE);
        let vectors = symbol!(__image_start) | SMALL_PAGE | WRITE_BACK;
        vector_pages.add(HIGH_VECTORS % MIB / PAGE).write_volatile(vectors);

        cpu::enable_mmu(sections.cast());
    }
}

/// Writes `count` descriptors, each `step` bytes on from the last.
#[inline(never)]
#[unsafe(link_section = ".stage.fill")]
unsafe fn fill(mut entry: *mut usize, mut count: usize, mut descriptor: usize, step: usize) {
    while count > 0 {
        // SAFETY: the caller's range is inside a table.
        unsafe {
            entry.write_volatile(descriptor);
            entry = entry.add(1);
        }
        (count, descriptor) = (count - 1, descriptor + step);
    }
}
