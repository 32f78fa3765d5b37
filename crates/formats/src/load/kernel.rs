//! Loading a kernel with its initrd and device tree, and preparing what it is told.

use super::layout::{Layout, Mover};
use super::plan::{KERNEL_ROOM, Plan, ZIMAGE_WORK_AREA};
use super::{Error, Memory, Role, Span};
use crate::image::uimage::{self, Compression, Contents, Header};
use crate::image::{self, Kind, LINUX_ADDRESS, device_tree_length, zimage};
use crate::linux::command_line::visible_end;
use crate::linux::{Facts, atags, device_tree};
use stepstone_io::source::Source;

/// Allowed for the .bss of a kernel that does not state its size.
const BSS_ROOM: u32 = 4 << 20;

/// Where a kernel file is.
pub enum Origin<'a> {
    /// At the start of a stream, whose first piece is at least a small page.
    Flash(&'a mut dyn Source),
    /// In the RAM being loaded into.
    Ram {
        /// Its first byte.
        address: u32,
        /// Known if the file was downloaded.
        length: Option<u32>,
    },
}

/// What the user has put in RAM to go with the kernel. The parts of a multi-file image take their place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Companions {
    /// Empty for none.
    pub initrd: Span,
    /// Empty for none, and then Linux gets ATAGs.
    pub device_tree: Span,
}

/// A kernel that has passed every check and lies where it runs.
#[derive(Clone, Debug)]
pub struct Kernel {
    kind: Kind,
    header: Option<Header>,
    entry: u32,
    layout: Layout,
}

/// All that is left to do is jump. Only [`Kernel::prepare`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Start {
    /// The first instruction.
    pub entry: u32,
    /// The address of the ATAGs or the device tree, for r2.
    pub tags: u32,
    /// Where the initrd ended up; empty for none.
    pub initrd: Span,
}

/// Loads a zImage, uImage or raw Image.
pub fn kernel(memory: &mut Memory, origin: Origin, companions: Companions) -> Result<Kernel, Error> {
    let mut layout = layout_with(memory, companions)?;
    let (plan, length) = match origin {
        Origin::Flash(source) => {
            let plan = Plan::new(source.peek()?, None, &layout)?;
            make_room(&mut |from, to| memory.copy(from, to), &mut layout, &plan)?;
            let length = plan.read(source, memory, &layout)?;
            (plan, length)
        }
        Origin::Ram { address, length } => from_ram(memory, &mut layout, address, length)?,
    };
    layout.set(Role::File, Span::default());

    let code = Span::new(layout.get(Role::Code).start, length);
    settle(&plan, layout, memory.get(code).ok_or(Error::NoRoom(Role::Code, length))?)
}

/// Places a kernel file as booting it from flash would, within the RAM `free`, but moves no byte. Returns its entry.
///
/// `code` is the kernel as the file's unpacker leaves it. Without that, only the file's header is judged.
pub fn rehearse(file: &[u8], code: Option<&[u8]>, free: Span, command_line: &str) -> Result<u32, Error> {
    let mut layout = Layout::new(free);
    let plan = Plan::new(file, Some(file.len() as u32), &layout)?;
    make_room(&mut |_, _| Some(()), &mut layout, &plan)?;
    let place = layout.get(Role::Code);
    let Some(code) = code else { return Ok(place.start) };
    if code.len() > place.len() as usize {
        return Err(Error::NoRoom(Role::Code, code.len() as u32));
    }
    let mut kernel = settle(&plan, layout, code)?;
    kernel.clear_the_way(&mut |_, _| Some(()), free, command_line)?;
    Ok(kernel.entry)
}

/// The layout of RAM that holds only the companions.
pub(super) fn layout_with(memory: &Memory, companions: Companions) -> Result<Layout, Error> {
    let mut layout = Layout::new(memory.span());
    for (role, span) in [(Role::Initrd, companions.initrd), (Role::DeviceTree, companions.device_tree)] {
        if !span.is_empty() {
            layout.set(role, layout.check(role, span)?);
        }
    }
    layout.apart(Role::Initrd, Role::DeviceTree)?;
    Ok(layout)
}

/// Checks the code, whose `bytes` are in its place now, and notes how much RAM it will take.
pub(super) fn settle(plan: &Plan, mut layout: Layout, bytes: &[u8]) -> Result<Kernel, Error> {
    let length = bytes.len() as u32;
    let code = Span::new(layout.get(Role::Code).start, length);
    let entry = code.start.wrapping_add(plan.entry_offset);
    if plan.entry_offset >= length || !entry.is_multiple_of(4) {
        return Err(Error::Entry(entry, code));
    }
    let (work_area, unpacked) = if Kind::of(bytes) == Kind::ZImage {
        zimage::whole(bytes)?;
        // Should it have to move itself, it goes to just above what it unpacks.
        (ZIMAGE_WORK_AREA, zimage::unpacked_size(bytes).unwrap_or(3 * length).saturating_add(length))
    } else {
        (BSS_ROOM, length)
    };
    layout.set(Role::Code, Span::new(code.start, length + work_area));
    layout.set(Role::Linux, Span::new(LINUX_ADDRESS, unpacked.saturating_add(BSS_ROOM).max(KERNEL_ROOM)));
    Ok(Kernel { kind: plan.kind, header: plan.header, entry, layout })
}

fn from_ram(
    memory: &mut Memory,
    layout: &mut Layout,
    address: u32,
    length: Option<u32>,
) -> Result<(Plan, u32), Error> {
    // Checked before anything is moved, so that a refused file leaves RAM as it was.
    let bytes = file_at(memory, address, length)?;
    let (kind, mut checked) = image::check_kernel(bytes)?;
    if kind == Kind::RawImage && length.is_none() {
        // One that is already in place needs no copying, and so no length.
        checked = Some(image::HEAD_SIZE).filter(|_| address == LINUX_ADDRESS).ok_or(Error::UnknownLength)?;
    }
    let plan = Plan::new(bytes, Some(checked as u32), layout)?;
    layout.set(Role::File, Span::new(address, checked as u32));
    layout.apart(Role::File, Role::Initrd)?;
    layout.apart(Role::File, Role::DeviceTree)?;

    let code = Span::new(address + plan.offset, plan.lengths[0]);
    if plan.address == Some(code.start) && plan.compression() == Compression::NONE && plan.lengths[1] == 0 {
        layout.set(Role::Code, code);
        return Ok((plan, code.len()));
    }
    make_room(&mut |from, to| memory.copy(from, to), layout, &plan)?;
    let (mut file, mut rest) = memory.lend(layout.get(Role::File)).ok_or(Error::NoRoom(Role::File, 0))?;
    let length = plan.read(&mut file, &mut rest, layout)?;
    Ok((plan, length))
}

/// Gives every part of the file a place, and moves whatever is there.
pub(super) fn make_room(copy: Mover, layout: &mut Layout, plan: &Plan) -> Result<(), Error> {
    let [code, initrd, tree] = plan.lengths;
    let packed = plan.compression() != Compression::NONE;
    layout.set(Role::Linux, Span::new(LINUX_ADDRESS, KERNEL_ROOM));
    if let Some(address) = plan.address {
        let wanted = layout.check(Role::Code, Span::new(address, code))?;
        layout.set(Role::Code, if packed { Span::new(address, code.max(KERNEL_ROOM)) } else { wanted });
        for role in [Role::Initrd, Role::DeviceTree, Role::File] {
            layout.give_way(copy, role, Role::Code)?;
        }
    }
    for (role, length) in [(Role::Initrd, initrd), (Role::DeviceTree, tree)] {
        if length != 0 {
            layout.place(role, length)?;
        }
    }
    match plan.address {
        None => _ = layout.place(Role::Code, code.saturating_add(ZIMAGE_WORK_AREA))?,
        Some(start) if packed => {
            layout.set(Role::Code, Span { start, end: layout.ceiling(Role::Code, start) })
        }
        Some(_) => {}
    }
    Ok(())
}

/// The bytes from `address` on: `length` of them if that is known, or else all to the end of free RAM.
pub fn file_at<'a>(memory: &'a mut Memory, address: u32, length: Option<u32>) -> Result<&'a mut [u8], Error> {
    let free = memory.span();
    let span = Span::new(address, length.unwrap_or(free.end.saturating_sub(address).max(1)));
    memory.get(span).ok_or(Error::Outside(Role::File, span, free))
}

/// Finds the initrd or device tree at `address`, bare or in a uImage of `contents`, whose CRCs are checked.
pub fn companion(
    memory: &mut Memory,
    address: u32,
    length: Option<u32>,
    contents: Contents,
) -> Result<Span, Error> {
    let bytes = file_at(memory, address, length)?;
    if Kind::of(bytes) == Kind::UImage {
        // A packed initrd stays packed: Linux unpacks it.
        let (header, _) = uimage::check(bytes)?;
        if header.contents != contents {
            return Err(image::Error::WrongContents(header.contents).into());
        }
        return Ok(Span::new(address + uimage::HEADER_SIZE as u32, header.size));
    }
    let length = match contents {
        Contents::DEVICE_TREE => {
            device_tree_length(bytes).filter(|&n| n as usize <= bytes.len()).ok_or(Error::DeviceTree)
        }
        _ => length.ok_or(Error::UnknownLength),
    };
    Ok(Span::new(address, length?))
}

impl Kernel {
    /// The format of the file that it came in.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The header that it came with, if it came in a uImage.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// Its first instruction.
    pub fn entry(&self) -> u32 {
        self.entry
    }

    /// Gets the initrd and device tree out of Linux's way, and writes the ATAGs or fills in the tree.
    pub fn prepare(mut self, memory: &mut Memory, ram: Span, command_line: &str) -> Result<Start, Error> {
        self.clear_the_way(&mut |from, to| memory.copy(from, to), ram, command_line)?;
        let layout = &mut self.layout;
        let facts = Facts { ram, command_line, initrd: layout.get(Role::Initrd) };
        let tree = layout.get(Role::DeviceTree);
        let tags = if tree.is_empty() {
            layout.set(Role::Tags, atags::PLACE);
            layout.apart(Role::Tags, Role::Code)?;
            let written = memory.get(atags::PLACE).and_then(|place| atags::write(&facts, place));
            written.ok_or(Error::NoRoom(Role::Tags, command_line.len() as u32))?;
            atags::PLACE
        } else {
            let place = layout.place(Role::Tags, tree.len() + device_tree::GROWTH)?;
            let copy = |(tree, mut rest): (&[u8], Memory)| device_tree::write(&facts, tree, rest.get(place)?);
            memory.lend(tree).and_then(copy).ok_or(Error::DeviceTree)?;
            place
        };
        Ok(Start { entry: self.entry, tags: tags.start, initrd: facts.initrd })
    }

    fn clear_the_way(&mut self, copy: Mover, ram: Span, command_line: &str) -> Result<(), Error> {
        let layout = &mut self.layout;
        // Linux writes its first page tables just below itself.
        layout.set(Role::Linux, Span { start: ram.start, end: layout.get(Role::Linux).end });
        layout.set(Role::Hidden, Span { start: visible_end(ram, command_line), end: ram.end });
        for role in [Role::Initrd, Role::DeviceTree] {
            for other in [Role::Linux, Role::Code, Role::Hidden] {
                layout.give_way(copy, role, other)?;
            }
        }
        Ok(())
    }
}
