//! What a kernel's NAND driver will do, found from the tables that its board files give it.
//!
//! A board describes the controller (`struct s3c2410_platform_nand`), which points to a description of the chip
//! (`struct s3c2410_nand_set`), which points to the partitions (`struct mtd_partition`).

use super::raw::Raw;
use alloc::string::String;
use alloc::vec::Vec;
use stepstone_nand::ecc::Order;

/// In the chip's description, from its count of chips on.
const PARTITION_COUNT: usize = 4;
const NAME: usize = 8;
const CHIP_MAP: usize = 12;
const PARTITIONS: usize = 16;
/// Up to two words of options come before that count.
const OPTIONS: usize = 8;
const MOST_PARTITIONS: u32 = 16;

/// The forms that a partition has had, the newest first: its length, and where its size and its offset are.
const PARTITION_FORMS: [(usize, usize, usize); 4] = [(40, 8, 16), (32, 8, 16), (28, 4, 12), (24, 4, 8)];
/// As a size: to the end of the chip. As an offset, the other two: straight after the partition before.
const THE_REST: u32 = 0;
const APPEND: u32 = u32::MAX;
const NEXT_BLOCK: u32 = u32::MAX - 1;
const SMALLEST_BLOCK: u32 = 16 << 10;

/// The nanoseconds with which mainline's Mini2440 opens its description of the controller.
const MINI2440_TIMING: [u32; 3] = [0, 25, 15];

/// `ldr rX, [rY, #NFMECC0]`, and the `strb rX, [r2, #N]` that hand on its three bytes.
const READ_ECC: (u32, u32) = (0xFFF0_0FFF, 0xE590_002C);
const STORE_ECC_BYTE: (u32, u32) = (0xFFFF_0FFC, 0xE5C2_0000);
/// How far a routine's start is from that read, at most, and the code that installs it from the routine.
const ROUTINE: usize = 40;
const DRIVER: usize = 8 << 10;

/// What one board says of its NAND chip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flash {
    /// What `mtdparts=` must call the chip.
    pub name: String,
    /// The order that Linux reads and writes the ECC in, if it could be told.
    pub order: Option<Order>,
    /// The partitions that Linux uses unless it obeys `mtdparts=`.
    pub partitions: Vec<Partition>,
    pub(super) is_mini2440s: bool,
}

/// A partition that is built into a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// Its name.
    pub name: String,
    /// Its first byte.
    pub start: u32,
    /// The byte after its last. Linux cuts it to the chip's size.
    pub end: u32,
}

/// One pass over a kernel's words.
pub struct Search<'a> {
    raw: Raw<'a>,
    /// Each chip's description, and where its count of chips is.
    found: Vec<(Flash, usize)>,
    uses_hardware_ecc: bool,
}

impl<'a> Search<'a> {
    pub fn new(raw: Raw<'a>) -> Self {
        Self { raw, found: Vec::new(), uses_hardware_ecc: false }
    }

    /// Looks at the `word` at offset `at`.
    #[inline]
    pub fn look(&mut self, at: usize, word: u32) {
        if word == 1 {
            self.found.extend(flash(self.raw, at).map(|flash| (flash, at)));
        } else if word & READ_ECC.0 == READ_ECC.1 {
            self.uses_hardware_ecc |= is_installed_ecc_routine(self.raw, at);
        }
    }

    /// Since Linux 4.9 each board chooses its ECC, and then `release` is given. Before, the driver was built for one.
    pub fn finish(self, release: Option<(u32, u32)>) -> Vec<Flash> {
        let Self { raw, found, uses_hardware_ecc } = self;
        let complete = |(mut flash, at): (Flash, usize)| {
            // The controller's description ends in its ECC, a count of one, and a pointer to the chip's.
            let points_here = |&pointer: &usize| {
                raw.word(pointer - 4) == 1
                    && raw.follow(pointer).is_some_and(|to| (at - OPTIONS..=at).contains(&to))
            };
            flash.order = match release {
                None => Some(if uses_hardware_ecc { Order::Hard } else { Order::Soft }),
                Some(release) => {
                    (24..raw.bytes.len()).step_by(4).rev().find(points_here).and_then(|pointer| {
                        flash.is_mini2440s =
                            [24, 20, 16].map(|back| raw.word(pointer - back)) == MINI2440_TIMING;
                        chosen_order(raw.word(pointer - 8), release)
                    })
                }
            };
            flash
        };
        found.into_iter().map(complete).collect()
    }
}

/// The numbers went up by one on the way from Linux 5.7 to 5.10.
fn chosen_order(choice: u32, release: (u32, u32)) -> Option<Order> {
    match choice {
        1 if release <= (5, 7) => Some(Order::Soft),
        2 if release <= (5, 7) => Some(Order::Hard),
        2 if release >= (5, 10) => Some(Order::Soft),
        3 if release > (5, 7) => Some(Order::Hard),
        _ => None,
    }
}

/// Whether the read at `at` is part of the routine that fetches the controller's ECC, and the driver uses that.
/// Old compilers keep it even in a driver that does not.
fn is_installed_ecc_routine(raw: Raw, at: usize) -> bool {
    let stores =
        (at..at + ROUTINE).step_by(4).filter(|&at| raw.word(at) & STORE_ECC_BYTE.0 == STORE_ECC_BYTE.1);
    // The routine before it may be this near too, and is one of the ECC's as well.
    let is_its_address = |pointer| raw.follow(pointer).is_some_and(|to| to <= at && at - to <= ROUTINE);
    stores.count() == 3 && (at.saturating_sub(DRIVER)..at + DRIVER).step_by(4).any(is_its_address)
}

/// The chip's description whose count of chips is at `at`, if that is what is there.
fn flash(raw: Raw, at: usize) -> Option<Flash> {
    let count = raw.word(at + PARTITION_COUNT);
    if !(1..=MOST_PARTITIONS).contains(&count) || raw.word(at + CHIP_MAP) != 0 {
        return None;
    }
    let (name, table) = (raw.name(at + NAME)?, raw.follow(at + PARTITIONS)?);
    let partitions = PARTITION_FORMS.into_iter().find_map(|(length, size, offset)| {
        let mut next = 0;
        let entries = (table..).step_by(length).take(count as usize).map(|entry| {
            let (size, offset) = (raw.word(entry + size), raw.word(entry + offset));
            let start = if matches!(offset, APPEND | NEXT_BLOCK) { next } else { offset };
            next = if size == THE_REST { u32::MAX } else { start.saturating_add(size) };
            let name = raw.name(entry).filter(|_| (start | size).is_multiple_of(SMALLEST_BLOCK))?;
            Some(Partition { name: name.into(), start, end: next })
        });
        entries.collect::<Option<Vec<_>>>()
    })?;
    Some(Flash { name: name.into(), order: None, partitions, is_mini2440s: false })
}
