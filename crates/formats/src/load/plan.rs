//! What a kernel file's first bytes say about how to read the rest, and the reading itself.

use super::layout::Layout;
use super::{Error, Memory, Role, Span};
use crate::image::uimage::{self, Compression, Contents, Header, Parts};
use crate::image::{self, Kind, LINUX_ADDRESS, device_tree_length, raw, zimage};
use stepstone_fast::Section;
use stepstone_fast::crc::Crc32;
use stepstone_fast::{lz4, unpack};
use stepstone_io::source::Source;

/// Beyond its end a zImage keeps its .bss, stack and heap, and an appended device tree.
pub(super) const ZIMAGE_WORK_AREA: u32 = 1 << 20;

/// What a kernel is taken to need until it is known to need more.
pub(super) const KERNEL_ROOM: u32 = 16 << 20;

/// A file's parts, and where its code goes.
pub(super) struct Plan {
    pub kind: Kind,
    pub header: Option<Header>,
    /// Where in the file the code starts.
    pub offset: u32,
    /// The stored lengths of the code, initrd and device tree; zero for those that the file lacks.
    pub lengths: [u32; Parts::MOST],
    /// Where the code must go. A zImage has no such place.
    pub address: Option<u32>,
    pub entry_offset: u32,
}

impl Plan {
    /// `head` is at least the first page of the file. Only a raw Image needs its `length` told.
    pub fn new(head: &[u8], length: Option<u32>, layout: &Layout) -> Result<Self, Error> {
        let kind = Kind::of(head);
        let mut plan =
            Self { kind, header: None, offset: 0, lengths: [0; 3], address: None, entry_offset: 0 };
        match kind {
            Kind::ZImage => plan.lengths[0] = zimage::length(head)?,
            Kind::RawImage => {
                plan.lengths[0] = length.ok_or(Error::UnknownLength)?;
                plan.address = Some(raw::linked_address(head).unwrap_or(LINUX_ADDRESS));
            }
            Kind::UImage => plan.follow_header(head, layout)?,
            _ => return Err(image::Error::NotAKernel(kind).into()),
        }
        Ok(plan)
    }

    fn follow_header(&mut self, head: &[u8], layout: &Layout) -> Result<(), Error> {
        let header = Header::parse(head)?;
        header.bootable()?;
        self.header = Some(header);
        self.offset = uimage::HEADER_SIZE as u32;
        self.lengths[0] = header.size;
        if header.contents == Contents::MULTI {
            let parts = Parts::parse(&head[uimage::HEADER_SIZE..], header.size)?;
            self.offset += parts.table_size();
            self.lengths.iter_mut().zip(parts.lengths()).for_each(|(to, from)| *to = *from);
        }

        self.find_place(header, head.get(self.offset as usize..).unwrap_or_default(), layout)
    }

    /// The plan for a kernel that starts with `code`, and whose header came from elsewhere.
    pub fn described(header: Header, code: &[u8], layout: &Layout) -> Result<Self, Error> {
        let (kind, lengths) = (Kind::DeviceTree, [header.size, 0, 0]);
        let mut plan =
            Self { kind, header: Some(header), offset: 0, lengths, address: None, entry_offset: 0 };
        plan.find_place(header, code, layout)?;
        Ok(plan)
    }

    fn find_place(&mut self, header: Header, code: &[u8], layout: &Layout) -> Result<(), Error> {
        let plain = header.compression == Compression::NONE;
        if let Some(truth) = packing(code).filter(|&truth| truth != header.compression) {
            return Err(image::Error::Mislabelled(truth).into());
        }
        let (address, entry) = match header.entry.wrapping_sub(header.load) as usize {
            _ if header.contents == Contents::KERNEL_ANYWHERE => {
                let address = raw::linked_address(code).unwrap_or(LINUX_ADDRESS);
                (address, address)
            }
            // Old images give the header's own address as `load`, and its end as `entry`.
            uimage::HEADER_SIZE if plain => (header.entry, header.entry),
            _ => (header.load, header.entry),
        };
        // This holds for a zImage too: an address outside our RAM shows that it was made for another board.
        layout.check(Role::Code, Span::new(address, self.lengths[0]))?;
        self.entry_offset = entry.wrapping_sub(address);
        self.address = Some(address).filter(|_| Kind::of(code) != Kind::ZImage || self.entry_offset != 0);
        Ok(())
    }

    pub fn compression(&self) -> Compression {
        self.header.map_or(Compression::NONE, |header| header.compression)
    }

    /// Reads the file into the places that `layout` gives, in one pass, and returns the code's length.
    pub fn read(&self, source: &mut dyn Source, memory: &mut Memory, layout: &Layout) -> Result<u32, Error> {
        let Some(header) = self.header else {
            let place = bytes(memory, layout, Role::Code)?;
            let length = self.read_code(source, place)?;
            return if self.kind == Kind::ZImage {
                read_appended_tree(source, place, length)
            } else {
                Ok(length)
            };
        };
        source.skip(uimage::HEADER_SIZE)?;
        let mut crc = Crc32::new();
        let mut payload = Section::checked(source, header.size as usize, &mut crc);
        let outcome = self.read_parts(&mut payload, memory, layout);
        if !matches!(outcome, Err(Error::Flash(_))) {
            // Damage upsets an unpacker in many ways, and the checksum names the true cause.
            payload.finish()?;
            header.confirm(crc.value())?;
        }
        outcome
    }

    fn read_parts(
        &self,
        source: &mut dyn Source,
        memory: &mut Memory,
        layout: &Layout,
    ) -> Result<u32, Error> {
        source.skip(self.offset as usize - uimage::HEADER_SIZE)?;
        let length = self.read_code(source, bytes(memory, layout, Role::Code)?)?;
        for (pair, role) in self.lengths.windows(2).zip([Role::Initrd, Role::DeviceTree]) {
            if pair[1] != 0 {
                source.skip(pair[0].wrapping_neg() as usize % 4)?;
                source.read(bytes(memory, layout, role)?)?;
            }
        }
        Ok(length)
    }

    pub fn read_code(&self, source: &mut dyn Source, place: &mut [u8]) -> Result<u32, Error> {
        let stored = self.lengths[0];
        let Some(unpack) = unpacker(self.compression()) else {
            source.read(place.get_mut(..stored as usize).ok_or(Error::NoRoom(Role::Code, stored))?)?;
            return Ok(stored);
        };
        let mut packed = Section::new(source, stored as usize);
        packed.expect_slow_use(true)?;
        let unpacked = unpack(&mut packed, place);
        packed.expect_slow_use(false)?;
        let length = unpacked?;
        packed.finish()?;
        Ok(length as u32)
    }
}

/// What undoes a uImage's packing, if it has any.
pub fn unpacker(compression: Compression) -> Option<unpack::Unpack> {
    match compression {
        Compression::LZ4 => Some(unpack::lz4),
        Compression::GZIP => Some(unpack::gzip),
        _ => None,
    }
}

/// How some code is packed, where its first bytes show it. `mkimage` does not look, and says gzip unless told.
fn packing(code: &[u8]) -> Option<Compression> {
    match image::little_endian(code, 0)? {
        lz4::MAGIC | lz4::LEGACY_MAGIC => Some(Compression::LZ4),
        _ if code.starts_with(&unpack::GZIP_SIGNATURE) => Some(Compression::GZIP),
        _ => matches!(Kind::of(code), Kind::ZImage | Kind::RawImage).then_some(Compression::NONE),
    }
}

fn bytes<'a>(memory: &'a mut Memory, layout: &Layout, role: Role) -> Result<&'a mut [u8], Error> {
    let span = layout.get(role);
    memory.get(span).ok_or(Error::NoRoom(role, span.len()))
}

/// A zImage's header does not count a device tree appended to it, so the only way to know is to look.
fn read_appended_tree(source: &mut dyn Source, place: &mut [u8], length: u32) -> Result<u32, Error> {
    const PROBE: usize = 8;
    let tree = place.get_mut(length as usize..).unwrap_or_default();
    // What follows the kernel may be the partition's end or stale pages, and then it is no tree.
    let found = tree.get_mut(..PROBE).and_then(|head| source.read(head).ok());
    let Some(size) = found.and_then(|()| device_tree_length(tree)) else { return Ok(length) };
    let rest = tree.get_mut(PROBE..size as usize).filter(|_| size <= ZIMAGE_WORK_AREA / 2);
    source.read(rest.ok_or(Error::DeviceTree)?)?;
    Ok(length + size)
}

/// Copies the zImage or uImage that `source` starts with as it is, and returns its length.
pub fn fetch(source: &mut dyn Source, into: &mut [u8]) -> Result<u32, Error> {
    let head = source.peek()?;
    let is_zimage = Kind::of(head) == Kind::ZImage;
    let length = match is_zimage {
        true => zimage::length(head)?,
        false => Header::parse(head)?.size.saturating_add(uimage::HEADER_SIZE as u32),
    };
    source.read(into.get_mut(..length as usize).ok_or(Error::NoRoom(Role::File, length))?)?;
    if is_zimage { read_appended_tree(source, into, length) } else { Ok(length) }
}
