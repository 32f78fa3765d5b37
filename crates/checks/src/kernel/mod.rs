//! Kernels: each is unpacked and placed as a boot would do it, and then asked what it needs.

mod error;
mod fit;
mod flash_driver;
pub(crate) mod join;
mod linux;
mod raw;
pub mod zimage;

pub use error::Error;
pub use fit::check_signature;
pub use flash_driver::{Flash, Partition};
pub use linux::Linux;

use crate::{Packing, Unpacker};
use stepstone_formats::image::uimage::{self, Compression, Contents, Header, Parts};
use stepstone_formats::image::{self, Kind};
use stepstone_formats::linux::{Facts, device_tree};
use stepstone_formats::load::{self, Span};

/// Where a kernel can be taken apart, and with what.
pub struct Workspace<'a> {
    /// Memory that may be overwritten.
    pub room: &'a mut [u8],
    /// What can be unpacked here.
    pub unpack: Unpacker,
    /// The RAM that a boot loads into.
    pub boot_ram: Span,
}

impl Workspace<'_> {
    /// Lends out the first `length` bytes, and the rest as a workspace of its own.
    pub fn split(&mut self, length: usize) -> (&mut [u8], Workspace<'_>) {
        let (first, room) = self.room.split_at_mut(length);
        (first, Workspace { room, unpack: self.unpack, boot_ram: self.boot_ram })
    }
}

/// A kernel file that a boot will start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The file's length without a transfer's padding.
    pub length: usize,
    /// Where it is entered.
    pub entry: u32,
    /// Its length once unpacked, if it is packed in a way that can be undone here.
    pub unpacked_length: Option<usize>,
    /// Whether it brings an initrd, which may mount a root by means of its own.
    pub has_initrd: bool,
    /// Whether it brings a device tree, which then describes the board.
    pub has_tree: bool,
    /// What it turned out to be.
    pub inside: Inside,
}

/// What a kernel file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inside {
    /// Linux.
    Linux(Linux),
    /// A zImage that is packed in a way that cannot be undone here.
    Sealed(Packing),
    /// Code that is not Linux, and is in a form that says how to start it.
    Program,
    /// Bytes that a uImage calls Linux, and that do not start as Linux does.
    Unknown,
}

/// Does all that booting `file` with `command_line` would do, but for the jump.
pub fn examine(file: &[u8], command_line: &str, workspace: &mut Workspace) -> Result<Kernel, Error> {
    if stepstone_fit::is_fit(file) {
        return fit::examine_fit(file, command_line, workspace);
    }
    let (kind, length) = image::check_kernel(file).map_err(|error| match Packing::of(file) {
        Some(packing) => Error::Packed(packing),
        None => error.into(),
    })?;
    let file = &file[..length];
    let header = Header::parse(file).ok().filter(|_| kind == Kind::UImage);
    let [stored, initrd, tree] = header.map_or(Ok([file, &[], &[]]), |header| parts(file, &header))?;
    if !tree.is_empty() {
        let facts = Facts { ram: workspace.boot_ram, command_line, initrd: Span::default() };
        device_tree::write(&facts, tree, workspace.room).ok_or(load::Error::DeviceTree)?;
    }

    // A wrong label is named before it can upset the unpacker.
    load::rehearse(file, None, workspace.boot_ram, command_line)?;
    let compression = header.map_or(Compression::NONE, |header| header.compression);
    let unpacked = load::unpacker(compression).map(|unpack| unpack(&mut &*stored, workspace.room));
    let mut unpacked_length = unpacked.transpose().map_err(load::Error::from)?;
    let (unpacked, mut rest) = workspace.split(unpacked_length.unwrap_or(0));
    let code = if unpacked_length.is_some() { &*unpacked } else { stored };
    let entry = load::rehearse(file, Some(code), rest.boot_ram, command_line)?;

    let is_linux = header.is_none_or(|header| header.is_linux());
    let inside = match Kind::of(code) {
        Kind::ZImage => match zimage::unpack(code, &mut rest)? {
            zimage::Payload::Image(length) => {
                unpacked_length = Some(length);
                Linux::read(&rest.room[..length]).map_or(Inside::Program, Inside::Linux)
            }
            zimage::Payload::Sealed(packing) => Inside::Sealed(packing),
            zimage::Payload::None => Inside::Program,
        },
        Kind::RawImage => {
            check_raw(code, entry)?;
            Linux::read(code).map_or(Inside::Program, Inside::Linux)
        }
        Kind::Unknown => match Packing::of(code) {
            Some(packing) => return Err(Error::PackedWithin(packing)),
            None if is_linux => Inside::Unknown,
            None => Inside::Program,
        },
        kind => return Err(Error::Holds(kind)),
    };
    let has_tree = !tree.is_empty()
        || image::zimage::length(code)
            .is_ok_and(|own| code.get(own as usize..).and_then(image::device_tree_length).is_some());
    Ok(Kernel {
        length,
        entry,
        unpacked_length,
        has_initrd: initrd.iter().any(|&byte| byte != 0),
        has_tree,
        inside,
    })
}

/// A uImage's kernel, initrd and device tree; empty for those that it lacks.
fn parts<'a>(file: &'a [u8], header: &Header) -> Result<[&'a [u8]; Parts::MOST], Error> {
    let payload = &file[uimage::HEADER_SIZE..];
    if header.contents != Contents::MULTI {
        return Ok([payload, &[], &[]]);
    }
    let table = Parts::parse(payload, header.size)?;
    let (mut parts, mut at) = ([&payload[..0]; Parts::MOST], table.table_size() as usize);
    for (part, &length) in parts.iter_mut().zip(table.lengths()) {
        *part = &payload[at..][..length as usize];
        at += (length as usize).next_multiple_of(4);
    }
    Ok(parts)
}

/// A raw Image has neither a checksum nor a header, but its own code shows its address and its end.
fn check_raw(code: &[u8], entry: u32) -> Result<(), Error> {
    if let Some(linked) = image::raw::linked_address(code).filter(|&linked| linked != entry) {
        return Err(Error::Misplaced { entry, linked });
    }
    if raw::Raw::new(code).is_some_and(|raw| raw.is_cut_short()) {
        return Err(image::Error::CutShort.into());
    }
    Ok(())
}
