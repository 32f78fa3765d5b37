//! Kernels, and whatever else a uImage holds.

use super::Problems;
use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_fast::unpack::{self, Unpack};
use stepstone_formats::image::uimage::{self, Compression, Contents, Header, Parts};
use stepstone_formats::image::{self, Kind, zimage};
use stepstone_io::text::Shown;

/// No kernel can unpack to more than the board's RAM.
const RAM_SIZE: usize = 64 << 20;

#[derive(Serialize)]
pub struct Kernel {
    format: &'static str,
    length: usize,
    has_checksum: bool,
    /// What the kernel takes once unpacked, where that can be told.
    unpacked_size: Option<usize>,
    uimage: Option<UImage>,
}

#[derive(Serialize)]
struct UImage {
    name: String,
    contents: &'static str,
    compression: &'static str,
    load_address: u32,
    entry_point: u32,
    /// The lengths of a multi-file image's kernel, initrd and device tree.
    parts: Vec<u32>,
}

impl Kernel {
    pub fn examine(file: &[u8], problems: &mut Problems) -> Self {
        let kind = Kind::of(file);
        let format = kind.name().trim_start_matches("a ");
        let mut kernel = Self {
            format,
            length: file.len(),
            has_checksum: kind == Kind::UImage,
            unpacked_size: None,
            uimage: None,
        };
        let outcome = match kind {
            Kind::UImage => kernel.examine_uimage(file, problems),
            _ => image::check_kernel(file).map(|(_, length)| {
                kernel.length = length;
                kernel.unpacked_size = zimage::unpacked_size(file).map(|size| size as usize);
            }),
        };
        problems.extend(outcome.err().map(|error| format!("{format}: {}", Shown(error))));
        kernel
    }

    fn examine_uimage(&mut self, file: &[u8], problems: &mut Problems) -> Result<(), image::Error> {
        let header = Header::parse(file)?;
        self.length = uimage::HEADER_SIZE + header.size as usize;
        let described = self.uimage.insert(UImage {
            name: header.name().to_owned(),
            contents: header.contents.name(),
            compression: header.compression.name(),
            load_address: header.load,
            entry_point: header.entry,
            parts: Vec::new(),
        });
        let (_, mut payload) = uimage::check(file)?;
        if matches!(header.contents, Contents::RAMDISK | Contents::DEVICE_TREE) {
            return Ok(());
        }
        header.bootable()?;
        if header.contents == Contents::MULTI {
            let parts = Parts::parse(payload, header.size)?;
            described.parts = parts.lengths().to_vec();
            payload = &payload[parts.table_size() as usize..][..described.parts[0] as usize];
        }
        let unpack: Unpack = match header.compression {
            Compression::LZ4 => unpack::lz4,
            Compression::GZIP => unpack::gzip,
            _ => {
                self.unpacked_size = zimage::unpacked_size(payload).map(|size| size as usize);
                return Ok(());
            }
        };
        match unpack(&mut payload, &mut vec![0; RAM_SIZE]) {
            Ok(size) => self.unpacked_size = Some(size),
            Err(error) => problems.push(format!("uImage: {}", Shown(error))),
        }
        Ok(())
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {} bytes", self.format, self.length)?;
        if let Some(size) = self.unpacked_size {
            write!(f, ", unpacks to {size}")?;
        }
        let Some(UImage { name, contents, compression, load_address, entry_point, parts }) = &self.uimage
        else {
            return if self.has_checksum { Ok(()) } else { write!(f, ", no checksum") };
        };
        write!(
            f,
            "\n  \"{name}\": {contents}, compression {compression}, load {load_address:#x}, entry {entry_point:#x}"
        )?;
        let names = ["kernel", "initrd", "device tree"];
        names.iter().zip(parts).try_for_each(|(name, length)| write!(f, "\n  {name}: {length} bytes"))
    }
}
