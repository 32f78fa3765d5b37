//! The uImage: any payload behind a 64-byte header with its addresses and checksums, as `mkimage` writes it.

use super::{Error, Kind, LINUX_ADDRESS, big_endian, raw};
use stepstone_fast::crc::crc32;
use zerocopy::big_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub(super) const MAGIC: u32 = 0x2705_1956;

/// The payload follows this many bytes of header.
pub const HEADER_SIZE: usize = size_of::<Stored>();

const NAME_SIZE: usize = 32;
const SYSTEM_LINUX: u8 = 5;
const PROCESSOR_ARM: u8 = 2;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Stored {
    magic: U32,
    header_crc: U32,
    time: U32,
    size: U32,
    load: U32,
    entry: U32,
    data_crc: U32,
    system: u8,
    processor: u8,
    contents: u8,
    compression: u8,
    name: [u8; NAME_SIZE],
}

/// What the payload is: `mkimage -T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contents(pub u8);

impl Contents {
    /// A program that is called, and may return.
    pub const STANDALONE: Self = Self(1);
    /// A kernel.
    pub const KERNEL: Self = Self(2);
    /// An initrd.
    pub const RAMDISK: Self = Self(3);
    /// A kernel, an initrd and a device tree: see [`Parts`].
    pub const MULTI: Self = Self(4);
    /// Commands for `source`: see [`crate::script`].
    pub const SCRIPT: Self = Self(6);
    /// A device tree.
    pub const DEVICE_TREE: Self = Self(8);
    /// A kernel whose header's addresses do not count.
    pub const KERNEL_ANYWHERE: Self = Self(14);

    /// `mkimage`'s word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::STANDALONE => "standalone",
            Self::KERNEL => "kernel",
            Self::RAMDISK => "ramdisk",
            Self::MULTI => "multi",
            Self::SCRIPT => "script",
            Self::DEVICE_TREE => "flat_dt",
            Self::KERNEL_ANYWHERE => "kernel_noload",
            _ => "other",
        }
    }
}

/// How the payload is packed: `mkimage -C`. In a multi-file image it applies to the kernel alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression(pub u8);

impl Compression {
    /// Not packed.
    pub const NONE: Self = Self(0);
    /// A gzip file.
    pub const GZIP: Self = Self(1);
    /// An LZ4 frame.
    pub const LZ4: Self = Self(5);

    /// `mkimage`'s word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::NONE => "none",
            Self::GZIP => "gzip",
            Self::LZ4 => "lz4",
            _ => "other",
        }
    }
}

/// A uImage's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The payload's length as stored.
    pub size: u32,
    /// Where the unpacked payload belongs.
    pub load: u32,
    /// Where it starts running.
    pub entry: u32,
    /// The CRC-32 of the payload as stored.
    pub data_crc: u32,
    /// What the payload is.
    pub contents: Contents,
    /// How it is packed.
    pub compression: Compression,
    system: u8,
    processor: u8,
    name: [u8; NAME_SIZE],
}

impl Header {
    /// The header for an unpacked ARM Linux kernel. Change the public fields to describe something else.
    pub fn for_kernel(name: &str, payload: &[u8]) -> Self {
        let linked = raw::linked_address(payload).filter(|_| Kind::of(payload) == Kind::RawImage);
        let address = linked.unwrap_or(LINUX_ADDRESS);
        let mut padded = [0; NAME_SIZE];
        padded.iter_mut().zip(name.bytes()).for_each(|(to, from)| *to = from);
        Self {
            size: payload.len() as u32,
            load: address,
            entry: address,
            data_crc: crc32(payload),
            contents: Contents::KERNEL,
            compression: Compression::NONE,
            system: SYSTEM_LINUX,
            processor: PROCESSOR_ARM,
            name: padded,
        }
    }

    /// The header for a flat program that is loaded at `address` and starts there.
    pub fn for_program(payload: &[u8], address: u32) -> Self {
        Self {
            load: address,
            entry: address,
            contents: Contents::STANDALONE,
            ..Self::for_kernel("program", payload)
        }
    }

    /// Reads a header and checks its own CRC.
    pub fn parse(head: &[u8]) -> Result<Self, Error> {
        if big_endian(head, 0) != Some(MAGIC) {
            return Err(Error::NotAKernel(Kind::of(head)));
        }
        let (mut stored, _) = Stored::read_from_prefix(head).map_err(|_| Error::CutShort)?;
        let header_crc = core::mem::take(&mut stored.header_crc).get();
        if crc32(stored.as_bytes()) != header_crc {
            return Err(Error::DamagedHeader);
        }
        Ok(Self {
            size: stored.size.get(),
            load: stored.load.get(),
            entry: stored.entry.get(),
            data_crc: stored.data_crc.get(),
            contents: Contents(stored.contents),
            compression: Compression(stored.compression),
            system: stored.system,
            processor: stored.processor,
            name: stored.name,
        })
    }

    /// The header as stored. Its time is zero, so that equal payloads give equal files.
    pub fn to_bytes(&self) -> [u8; HEADER_SIZE] {
        let mut stored = Stored {
            magic: MAGIC.into(),
            header_crc: U32::ZERO,
            time: U32::ZERO,
            size: self.size.into(),
            load: self.load.into(),
            entry: self.entry.into(),
            data_crc: self.data_crc.into(),
            system: self.system,
            processor: self.processor,
            contents: self.contents.0,
            compression: self.compression.0,
            name: self.name,
        };
        stored.header_crc = crc32(stored.as_bytes()).into();
        zerocopy::transmute!(stored)
    }

    /// The name, up to the first byte that is not printable ASCII.
    pub fn name(&self) -> &str {
        let length = self.name.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count();
        str::from_utf8(&self.name[..length]).unwrap_or_default()
    }

    /// Whether it says that it holds Linux, as `mkimage` does unless told otherwise.
    pub fn is_linux(&self) -> bool {
        self.system == SYSTEM_LINUX && self.contents != Contents::STANDALONE
    }

    /// Refuses what this board cannot start.
    pub fn bootable(&self) -> Result<(), Error> {
        if self.processor != PROCESSOR_ARM {
            return Err(Error::ForeignProcessor);
        }
        if !matches!(
            self.contents,
            Contents::KERNEL | Contents::KERNEL_ANYWHERE | Contents::MULTI | Contents::STANDALONE
        ) {
            return Err(Error::WrongContents(self.contents));
        }
        match self.compression {
            Compression::NONE | Compression::GZIP | Compression::LZ4 => Ok(()),
            Compression(code) => Err(Error::Compression(code)),
        }
    }

    /// Compares the payload's CRC with the header's.
    pub fn confirm(&self, computed: u32) -> Result<(), Error> {
        if computed == self.data_crc {
            Ok(())
        } else {
            Err(Error::Checksum { stored: self.data_crc, computed })
        }
    }
}

/// Checks both CRCs of the uImage that `file` starts with, and returns its header and payload.
pub fn check(file: &[u8]) -> Result<(Header, &[u8]), Error> {
    let header = Header::parse(file)?;
    let payload = file[HEADER_SIZE..].get(..header.size as usize).ok_or(Error::CutShort)?;
    header.confirm(crc32(payload))?;
    Ok((header, payload))
}

/// The lengths of the files in a multi-file image, which are a kernel, an initrd and a device tree.
///
/// The payload opens with these lengths and a zero. The files follow, each but the last padded to four bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts(heapless::Vec<u32, { Self::MOST }>);

impl Parts {
    /// The most files that an image can have.
    pub const MOST: usize = 3;

    /// Reads the table at the start of a payload, and checks that the files fit the payload's `size`.
    pub fn parse(payload: &[u8], size: u32) -> Result<Self, Error> {
        let mut parts = Self(heapless::Vec::new());
        loop {
            match big_endian(payload, 4 * parts.0.len()).ok_or(Error::CutShort)? {
                0 => break,
                length => parts.0.push(length).map_err(|_| Error::DamagedHeader)?,
            }
        }
        let mut end = Some(parts.table_size());
        for &length in parts.lengths() {
            end = end.and_then(|end| end.checked_next_multiple_of(4)?.checked_add(length));
        }
        if parts.0.is_empty() || end.is_none_or(|end| end > size) {
            return Err(Error::DamagedHeader);
        }
        Ok(parts)
    }

    /// The files' lengths, the kernel's first.
    pub fn lengths(&self) -> &[u32] {
        &self.0
    }

    /// Where in the payload the kernel starts.
    pub fn table_size(&self) -> u32 {
        4 * (self.0.len() as u32 + 1)
    }

    /// Gives `write` the payload of a multi-file image that holds `files`, piece by piece.
    pub fn join(files: &[&[u8]], mut write: impl FnMut(&[u8])) {
        files.iter().for_each(|file| write(&(file.len() as u32).to_be_bytes()));
        write(&[0; 4]);
        let mut padding = 0;
        for file in files {
            write(&[0; 4][..padding]);
            write(file);
            padding = file.len().wrapping_neg() % 4;
        }
    }
}
