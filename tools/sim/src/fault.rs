//! Defects that can be given to the board.

use crate::Error;
use std::str::FromStr;

/// A defect of the flash, or of a way to reach it. NAND pages are numbered from the start of the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A factory bad block: full of noise, marked in its first page, and failing every program and erase.
    BadBlock(u32),
    /// The same, but marked only in its second page.
    BadBlockSecondPage(u32),
    /// One stored bit is inverted, until its block is erased.
    BitFlip {
        /// The page.
        page: u32,
        /// The byte in the page; the spare bytes follow the data.
        byte: u32,
        /// 0 to 7.
        bit: u32,
    },
    /// One cell always reads the same, and neither a program nor an erase reports it.
    StuckBit {
        /// The page.
        page: u32,
        /// The byte in the page; the spare bytes follow the data.
        byte: u32,
        /// 0 to 7.
        bit: u32,
        /// 0 or 1.
        value: u32,
    },
    /// Every program of this page reports failure and leaves it half done. A bad-block marker still takes.
    FailProgram(u32),
    /// Every erase of this block reports failure and leaves it half done.
    FailErase(u32),
    /// This percentage of all 512-byte sectors, erased ones too, reads with one wrong bit: as much as the data
    /// sheet allows. One page in eight has its wrong bit in the spare bytes instead, and it may be in a marker. Each
    /// erase moves the bits. The 4096 bytes that the SoC loads unchecked are spared.
    Wear(u32),
    /// Each time that a block's pages have been read so many times, one more of its bits flips. They add up until
    /// the block is erased. Block 0 is spared.
    ReadDisturb(u32),
    /// A program or an erase that is cut or fails leaves some cells half switched, to read differently each time.
    Unstable,
    /// A NAND page may be programmed only once between erases.
    OneProgramPerPage,
    /// NAND and NOR take the longest times in their data sheets.
    Slowest,
    /// After each reset, DMA moves so many units or bursts and no more. Its channels stay on until they are stopped.
    DmaStall(u32),
    /// One in so many of DMA's units or bursts arrives with a wrong first byte.
    DmaGarble(u32),
    /// The DM9000's vendor ID is wrong in its next so many reads, as Linux's driver finds on some boards.
    EthernetId(u32),
}

impl Fault {
    /// The forms that [`str::parse`] reads. Numbers are decimal, or hexadecimal after `0x`.
    pub const FORMS: &str = "bad:BLOCK, bad-second:BLOCK, flip:PAGE:BYTE:BIT, stuck:PAGE:BYTE:BIT:VALUE, \
                             fail-program:PAGE, fail-erase:BLOCK, wear:PERCENT, disturb:READS, unstable, \
                             one-program, slowest, dma-stall:TRANSFERS, dma-garble:TRANSFERS, \
                             ethernet-id:READS";
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut words = text.split(':').map(str::trim);
        let kind = words.next();
        let numbers: Option<Vec<u32>> = words
            .map(|word| word.strip_prefix("0x").map_or(word.parse(), |hex| u32::from_str_radix(hex, 16)).ok())
            .collect();
        Ok(match (kind, numbers.as_deref()) {
            (Some("bad"), Some(&[block])) => Fault::BadBlock(block),
            (Some("bad-second"), Some(&[block])) => Fault::BadBlockSecondPage(block),
            (Some("flip"), Some(&[page, byte, bit])) => Fault::BitFlip { page, byte, bit },
            (Some("stuck"), Some(&[page, byte, bit, value])) => Fault::StuckBit { page, byte, bit, value },
            (Some("fail-program"), Some(&[page])) => Fault::FailProgram(page),
            (Some("fail-erase"), Some(&[block])) => Fault::FailErase(block),
            (Some("wear"), Some(&[percent])) => Fault::Wear(percent),
            (Some("disturb"), Some(&[reads @ 1..=u32::MAX])) => Fault::ReadDisturb(reads),
            (Some("unstable"), Some([])) => Fault::Unstable,
            (Some("one-program"), Some([])) => Fault::OneProgramPerPage,
            (Some("slowest"), Some([])) => Fault::Slowest,
            (Some("dma-stall"), Some(&[transfers])) => Fault::DmaStall(transfers),
            (Some("dma-garble"), Some(&[transfers @ 1..=u32::MAX])) => Fault::DmaGarble(transfers),
            (Some("ethernet-id"), Some(&[reads])) => Fault::EthernetId(reads),
            _ => return Err(Error::FaultSyntax { text: text.into(), forms: Self::FORMS }),
        })
    }
}
