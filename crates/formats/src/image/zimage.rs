//! The zImage: a packed kernel behind position-independent code that unpacks it. It has no checksum.

use super::{Error, Kind, device_tree_length, little_endian};

pub(super) const MAGIC: u32 = 0x016F_2818;
pub(super) const MAGIC_OFFSET: usize = 0x24;
const START_OFFSET: usize = 0x28;
const END_OFFSET: usize = 0x2C;
const HEADER_SIZE: u32 = 0x30;

/// Since Linux 4.15 the header goes on with the byte order, a second magic number and a table's offset.
const BYTE_ORDER_OFFSET: usize = 0x30;
const BIG_ENDIAN_KERNEL: u32 = 0x0102_0304;
const LITTLE_ENDIAN_KERNEL: u32 = 0x0403_0201;
const TABLE_MAGIC: u32 = 0x4545_4545;
const TABLE_MAGIC_OFFSET: usize = 0x34;
const TABLE_OFFSET: usize = 0x38;
const KERNEL_SIZE_TAG: u32 = 0x5A53_4C4B;

/// The words of the table's first entry. The last came with Linux 5.10.
const ENTRY_WORDS: usize = 0;
const TAG: usize = 1;
const WHERE_THE_LENGTH_IS: usize = 2;
const BSS_SIZE: usize = 3;
const TEXT_OFFSET: usize = 4;

/// `mov r0, r0`, which fills the place of the exception vectors.
const NO_OPERATION: u32 = 0xE1A0_0000;

/// The length that a zImage's header states. A device tree may follow, which this does not count.
pub fn length(head: &[u8]) -> Result<u32, Error> {
    let kind = Kind::of(head);
    if kind != Kind::ZImage {
        return Err(Error::NotAKernel(kind));
    }
    if little_endian(head, BYTE_ORDER_OFFSET) == Some(BIG_ENDIAN_KERNEL) {
        return Err(Error::ForeignProcessor);
    }
    let (start, end) =
        little_endian(head, START_OFFSET).zip(little_endian(head, END_OFFSET)).ok_or(Error::CutShort)?;
    end.checked_sub(start).filter(|&length| length >= HEADER_SIZE).ok_or(Error::DamagedHeader)
}

/// The zImage that `file` starts with, together with the device tree appended to it, if there is one.
pub fn whole(file: &[u8]) -> Result<&[u8], Error> {
    let kernel = length(file)?;
    let after = file.get(kernel as usize..).ok_or(Error::CutShort)?;
    // A kernel ends in its linker's tables. Erased flash there means that less was written than there is.
    if file[..kernel as usize].ends_with(&[0xFF; 32]) {
        return Err(Error::CutShort);
    }
    let total = kernel.saturating_add(device_tree_length(after).unwrap_or(0));
    file.get(..total as usize).ok_or(Error::CutShort)
}

/// Whether the code is Linux's own. Other programs borrow the header, to be started by loaders that want one.
pub fn is_linuxs(file: &[u8]) -> bool {
    little_endian(file, 0) == Some(NO_OPERATION)
        || little_endian(file, BYTE_ORDER_OFFSET) == Some(LITTLE_ENDIAN_KERNEL)
}

/// How much memory the kernel takes once unpacked, .bss included. Older kernels do not say.
pub fn unpacked_size(file: &[u8]) -> Option<u32> {
    image_length(file)?.checked_add(table_word(file, BSS_SIZE)?)
}

/// The length of the raw Image within. Older kernels do not say.
pub fn image_length(file: &[u8]) -> Option<u32> {
    little_endian(file, table_word(file, WHERE_THE_LENGTH_IS)? as usize)
}

/// How far from the start of RAM the kernel is unpacked. Older kernels do not say.
pub fn text_offset(file: &[u8]) -> Option<u32> {
    table_word(file, TEXT_OFFSET).filter(|_| table_word(file, ENTRY_WORDS) > Some(TEXT_OFFSET as u32))
}

fn table_word(file: &[u8], index: usize) -> Option<u32> {
    if little_endian(file, TABLE_MAGIC_OFFSET)? != TABLE_MAGIC {
        return None;
    }
    let entry = file.get(little_endian(file, TABLE_OFFSET)? as usize..)?;
    little_endian(entry, 4 * index).filter(|_| little_endian(entry, 4 * TAG) == Some(KERNEL_SIZE_TAG))
}
