//! The only door to the users' RAM: all of SDRAM below the loaders' two MiB.

use core::ops::Range;
use stepstone_formats::load::{Memory, Span};
use stepstone_hal::{memory, nor};
use stepstone_rt::layout;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// All of SDRAM, the loaders' share included.
pub fn all() -> Span {
    Span::new(layout::sdram().start as u32, layout::sdram().len() as u32)
}

const MIB: usize = 1 << 20;
const STEPPING_STONE_SIZE: u32 = 4096;
/// The smallest NOR chip of these boards.
pub const NOR_SIZE: u32 = 2 << 20;

/// The small loader's MiB.
pub fn small_loaders() -> Range<usize> {
    layout::sdram().end - 2 * MIB..layout::sdram().end - MIB
}

/// The full loader's MiB, without the page that outlives a reset.
pub fn full_loaders() -> Range<usize> {
    small_loaders().end..layout::sdram().end - 4096
}

/// What is at address 0: NOR or the stepping stone, as the boot switch has it.
pub fn bank_zero() -> Span {
    Span::new(0, if nor::switch_says_nand() { STEPPING_STONE_SIZE } else { NOR_SIZE })
}

/// The bytes of a range that lies all in bank 0.
pub fn in_bank_zero(address: u32, length: u32) -> Option<&'static [u8]> {
    bank_zero().contains(Span::new(address, length)).then(|| {
        // SAFETY: the runtime maps bank 0 there. Only the NOR commands change it, and they read from RAM alone.
        unsafe { core::slice::from_raw_parts((memory::NOR + address as usize) as *const u8, length as usize) }
    })
}

/// Whether an address is one of NOR's, whatever the switch says.
pub fn is_in_bank_zero(address: u32) -> bool {
    address < NOR_SIZE
}

/// The free RAM. Holding it as one slice lets the borrow checker keep commands from aliasing it.
pub struct Ram {
    bytes: &'static mut [u8],
    /// The last download, until something else is put there.
    download: Span,
    /// The last download, and whether any of it has been written over.
    noted: (Span, bool),
}

/// A range that is not all in free RAM.
pub struct OutOfRam {
    asked: Span,
    free: Span,
}

impl uDisplay for OutOfRam {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "{} is outside free RAM {}", self.asked, self.free)
    }
}

impl Ram {
    /// Takes charge of the free RAM.
    ///
    /// # Safety
    /// There must be no other `Ram`.
    pub unsafe fn take() -> Self {
        let free = layout::sdram().start..small_loaders().start;
        // SAFETY: `link.ld` keeps both loaders out of this range, which is mapped at its physical address.
        let bytes = unsafe { core::slice::from_raw_parts_mut(free.start as *mut u8, free.len()) };
        Self { bytes, download: Span::default(), noted: Default::default() }
    }

    /// The addresses that users may have.
    pub fn free(&self) -> Span {
        Span::new(self.bytes.as_ptr() as u32, self.bytes.len() as u32)
    }

    /// Takes whole MiBs from the top of the free RAM, unless it has already, for a frame of so many bytes. Returns
    /// where that starts.
    pub fn keep_for_screen(&mut self, bytes: usize) -> usize {
        let start = small_loaders().start - bytes.next_multiple_of(MIB);
        let length = self.bytes.len().min(start - layout::sdram().start);
        self.bytes = &mut core::mem::take(&mut self.bytes)[..length];
        start
    }

    /// What Linux may have: all of SDRAM, or what lies below a frame that the LCD is showing.
    pub fn for_linux(&self) -> Span {
        if self.free().end as usize == small_loaders().start { all() } else { self.free() }
    }

    /// `length` bytes from `address`, to read.
    pub fn get(&self, address: u32, length: u32) -> Result<&[u8], OutOfRam> {
        Ok(&self.bytes[self.offsets(address, length)?])
    }

    /// Like [`Ram::get`], but they may be in bank 0 too. Commands that change NOR must not use this.
    pub fn readable(&self, address: u32, length: u32) -> Result<&[u8], OutOfRam> {
        in_bank_zero(address, length).map_or_else(|| self.get(address, length), Ok)
    }

    /// The file at `address`: as long as it was downloaded, or else all that can be read from there on.
    pub fn file(&self, address: u32) -> Result<&[u8], OutOfRam> {
        let end = if is_in_bank_zero(address) { bank_zero().end } else { self.free().end };
        self.readable(address, self.length_at(address).unwrap_or(end.saturating_sub(address).max(1)))
    }

    /// `length` bytes from `address`, to change.
    pub fn get_mut(&mut self, address: u32, length: u32) -> Result<&mut [u8], OutOfRam> {
        let offsets = self.offsets(address, length)?;
        if address == self.download.start {
            self.download = Span::default();
        }
        self.noted.1 |= self.noted.0.overlaps(Span::new(address, length));
        Ok(&mut self.bytes[offsets])
    }

    /// Everything from `address` to the end of free RAM, for a file whose length is not known yet.
    pub fn room(&mut self, address: u32) -> Result<&mut [u8], OutOfRam> {
        self.get_mut(address, self.free().end.saturating_sub(address).max(1))
    }

    /// All of it, for loading a kernel or a program.
    pub fn memory(&mut self) -> Memory<'_> {
        Memory::new(self.free().start, self.bytes)
    }

    /// Notes where a download ended, so that one that was cut short is not taken for a whole file.
    pub fn note_download(&mut self, file: Span) {
        (self.download, self.noted) = (file, (file, false));
    }

    /// Whether `file` is the last download, and something has been put over it since.
    pub fn was_overwritten(&self, file: Span) -> bool {
        self.noted == (file, true)
    }

    /// The bytes of `file`, and the larger stretch of free RAM beside it to work in.
    pub fn beside(&mut self, file: Span) -> Result<(&[u8], &mut [u8]), OutOfRam> {
        if let Some(bytes) = in_bank_zero(file.start, file.len()) {
            return Ok((bytes, self.bytes));
        }
        let Range { start, end } = self.offsets(file.start, file.len())?;
        let (below, rest) = self.bytes.split_at_mut(start);
        let (file, above) = rest.split_at_mut(end - start);
        // Copying is fastest from the start of a word.
        let above = above.get_mut(end.wrapping_neg() % 4..).unwrap_or_default();
        Ok((file, if below.len() > above.len() { below } else { above }))
    }

    /// The length of the file at `address`, if that is the last download.
    pub fn length_at(&self, address: u32) -> Option<u32> {
        (address == self.download.start && !self.download.is_empty()).then_some(self.download.len())
    }

    fn offsets(&self, address: u32, length: u32) -> Result<Range<usize>, OutOfRam> {
        let (asked, free) = (Span::new(address, length), self.free());
        if !free.contains(asked) {
            return Err(OutOfRam { asked, free });
        }
        Ok((asked.start - free.start) as usize..(asked.end - free.start) as usize)
    }
}
