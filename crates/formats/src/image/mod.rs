//! The formats that kernels and programs come in, and how to tell them apart.

pub mod file_system;
pub mod raw;
pub mod uimage;
pub mod zimage;

pub use file_system::FileSystem;

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// How much of a file [`Kind::of`] and the header parsers need to see.
pub const HEAD_SIZE: usize = 64;

/// Where Linux runs once it is unpacked, unless it was [linked for another place](raw::linked_address).
pub const LINUX_ADDRESS: u32 = 0x3000_8000;

const ELF_MAGIC: [u8; 4] = *b"\x7fELF";
const DEVICE_TREE_MAGIC: u32 = 0xD00D_FEED;

/// `mrc p15, 0, r9, c0, c0`. A raw Image has no header, but every ARM Linux since 2.4 reads the processor's ID
/// into r9 within its first few instructions.
const READ_PROCESSOR_ID: u32 = 0xEE10_9F10;

/// What a file is, judging by its first bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A Linux kernel that unpacks itself.
    ZImage,
    /// Anything behind the 64-byte header that `mkimage` writes.
    UImage,
    /// An unpacked Linux kernel, which does not say how long it is.
    RawImage,
    /// An ELF file.
    Elf,
    /// A flattened device tree, or a FIT image, which is one too.
    DeviceTree,
    /// Erased flash, or an empty file.
    Blank,
    /// None of these.
    Unknown,
}

impl Kind {
    /// Judges a file by its first [`HEAD_SIZE`] bytes; more or fewer may be given.
    pub fn of(file: &[u8]) -> Self {
        let head = &file[..file.len().min(HEAD_SIZE)];
        if big_endian(head, 0) == Some(uimage::MAGIC) {
            Self::UImage
        } else if little_endian(head, zimage::MAGIC_OFFSET) == Some(zimage::MAGIC) {
            Self::ZImage
        } else if head.starts_with(&ELF_MAGIC) {
            Self::Elf
        } else if big_endian(head, 0) == Some(DEVICE_TREE_MAGIC) {
            Self::DeviceTree
        } else if (0..HEAD_SIZE).step_by(4).any(|at| little_endian(head, at) == Some(READ_PROCESSOR_ID)) {
            Self::RawImage
        } else if head.iter().all(|&byte| byte == 0xFF) {
            Self::Blank
        } else {
            Self::Unknown
        }
    }

    /// The kind as a message names it, with its article.
    pub fn name(self) -> &'static str {
        match self {
            Self::ZImage => "a zImage",
            Self::UImage => "a uImage",
            Self::RawImage => "a raw Image",
            Self::Elf => "an ELF file",
            Self::DeviceTree => "a device tree or FIT image",
            Self::Blank => "blank",
            Self::Unknown => "of no known format",
        }
    }
}

/// Why a file cannot be booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file is some other kind of thing.
    NotAKernel(Kind),
    /// A header contradicts itself or fails its own checksum.
    DamagedHeader,
    /// There are fewer bytes than the header promises.
    CutShort,
    /// The payload does not match its checksum.
    Checksum {
        /// What the header says.
        stored: u32,
        /// What the bytes give.
        computed: u32,
    },
    /// It was built for another processor.
    ForeignProcessor,
    /// A uImage holds something else than what was asked for.
    WrongContents(uimage::Contents),
    /// A uImage is packed in a way that we cannot undo.
    Compression(u8),
    /// A uImage says that it is packed in another way than this, which it is.
    Mislabelled(uimage::Compression),
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::NotAKernel(kind) => uwrite!(f, "it is {}, not a kernel", kind.name()),
            Self::DamagedHeader => f.write_str("its header is damaged"),
            Self::CutShort => f.write_str("it is cut short"),
            Self::Checksum { stored, computed } => {
                uwrite!(f, "it is damaged or cut short: CRC is {:08x}, should be {:08x}", computed, stored)
            }
            Self::ForeignProcessor => f.write_str("it is not for this processor"),
            Self::WrongContents(contents) => uwrite!(f, "wrong type of uImage: {}", contents.name()),
            Self::Compression(code) => uwrite!(f, "compression {} is unknown; use none, gzip or lz4", code),
            Self::Mislabelled(truth) => uwrite!(f, "its header is wrong; use mkimage -C {}", truth.name()),
        }
    }
}

/// Checks a whole kernel file as far as its format allows, and returns its kind and its length without any
/// padding that a transfer added. A raw Image does not state a length, so all of it counts.
pub fn check_kernel(file: &[u8]) -> Result<(Kind, usize), Error> {
    let kind = Kind::of(file);
    let length = match kind {
        Kind::ZImage => zimage::whole(file)?.len(),
        Kind::UImage => {
            let (header, payload) = uimage::check(file)?;
            header.bootable()?;
            if header.contents == uimage::Contents::MULTI {
                uimage::Parts::parse(payload, header.size)?;
            }
            uimage::HEADER_SIZE + payload.len()
        }
        Kind::RawImage => file.len(),
        _ => return Err(Error::NotAKernel(kind)),
    };
    Ok((kind, length))
}

/// The length of the device tree that `bytes` starts with, if they start with one.
pub fn device_tree_length(bytes: &[u8]) -> Option<u32> {
    big_endian(bytes, 4).filter(|_| big_endian(bytes, 0) == Some(DEVICE_TREE_MAGIC))
}

/// The little-endian word at `at`, if it is there.
pub fn little_endian(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The big-endian word at `at`, if it is there.
pub fn big_endian(bytes: &[u8], at: usize) -> Option<u32> {
    little_endian(bytes, at).map(u32::swap_bytes)
}
