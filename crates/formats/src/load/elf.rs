//! Loading ELF programs, and relocating the position-independent ones.

use super::kernel::file_at;
use super::layout::Layout;
use super::{Error, Memory, Role, Span};
use crate::image::{self, little_endian};

const DAMAGED: Error = Error::Image(image::Error::DamagedHeader);
const CUT_SHORT: Error = Error::Image(image::Error::CutShort);

/// The magic number, then 32-bit and little-endian.
const IDENTITY: &[u8] = b"\x7fELF\x01\x01";
/// `e_type` in the low half and `e_machine`, which is `EM_ARM`, in the high.
const FIXED_ARM: u32 = 40 << 16 | 2;
const MOVABLE_ARM: u32 = 40 << 16 | 3;
const TYPE_OFFSET: usize = 16;
const ENTRY_OFFSET: usize = 24;
const TABLE_OFFSET: usize = 28;
/// `e_phentsize` in the low half and `e_phnum` in the high.
const TABLE_SHAPE_OFFSET: usize = 42;
const SEGMENT_SIZE: usize = 32;
const MOST_SEGMENTS: usize = 16;

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;

const DT_NULL: u32 = 0;
const DT_NEEDED: u32 = 1;
const DT_RELA: u32 = 7;
const DT_REL: u32 = 17;
const DT_RELSZ: u32 = 18;
const DT_JMPREL: u32 = 23;
const DT_RELR: u32 = 36;

const R_ARM_NONE: u8 = 0;
const R_ARM_RELATIVE: u8 = 23;

const PAGE: u32 = 0x1000;

/// A program that lies where it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program {
    /// Its first instruction; odd if that is Thumb.
    pub entry: u32,
    /// From its lowest segment to the end of its highest.
    pub span: Span,
}

struct Segment {
    stored: Span,
    place: Span,
}

/// What the headers say, with addresses as linked.
struct Elf {
    movable: bool,
    entry: u32,
    segments: heapless::Vec<Segment, MOST_SEGMENTS>,
    dynamic: Span,
    span: Span,
    /// How much of the file the segments come from.
    length: u32,
}

/// Loads the ELF file at `address`, whose `length` is known if it was downloaded.
///
/// Segments go to their physical addresses or, if those are in flash, to their virtual ones.
/// A position-independent program goes just above the file, or to the
/// top of free RAM if there is no room there.
pub fn program(memory: &mut Memory, address: u32, length: Option<u32>) -> Result<Program, Error> {
    let free = memory.span();
    let file = file_at(memory, address, length)?;
    let mut elf = Elf::parse(file, true)?;
    if elf.movable || !free.contains(elf.span) {
        elf = Elf::parse(file, false)?;
    }
    let mut layout = Layout::new(free);
    layout.set(Role::File, Span::new(address, length.unwrap_or(elf.length)));
    let span = if elf.movable {
        let above = Span::new(layout.get(Role::File).end.next_multiple_of(PAGE), elf.span.len());
        if layout.is_vacant(Role::Code, above) { above } else { layout.place(Role::Code, elf.span.len())? }
    } else {
        layout.check(Role::Code, elf.span)?
    };
    let shift = span.start.wrapping_sub(elf.span.start);
    let shifted = |linked: Span| Span::new(linked.start.wrapping_add(shift), linked.len());
    if elf.segments.iter().any(|segment| shifted(segment.place).overlaps(layout.get(Role::File))) {
        layout.set(Role::Code, span);
        layout.give_way(&mut |from, to| memory.copy(from, to), Role::File, Role::Code)?;
    }

    let (file, mut rest) = memory.lend(layout.get(Role::File)).ok_or(CUT_SHORT)?;
    for Segment { stored, place } in &elf.segments {
        let stored = file.get(stored.start as usize..stored.end as usize).ok_or(CUT_SHORT)?;
        let place = rest.get(shifted(*place)).and_then(|place| place.split_at_mut_checked(stored.len()));
        let (filled, bss) = place.ok_or(DAMAGED)?;
        filled.copy_from_slice(stored);
        bss.fill(0);
    }
    if elf.movable {
        elf.relocate(memory.get(span).ok_or(DAMAGED)?, shift)?;
    }
    Ok(Program { entry: elf.entry.wrapping_add(shift), span })
}

impl Elf {
    fn parse(file: &[u8], physical: bool) -> Result<Self, Error> {
        let word = |at| little_endian(file, at).ok_or(CUT_SHORT);
        let kind = word(TYPE_OFFSET)?;
        if !file.starts_with(IDENTITY) || !matches!(kind, FIXED_ARM | MOVABLE_ARM) {
            return Err(image::Error::ForeignProcessor.into());
        }
        let shape = word(TABLE_SHAPE_OFFSET)? as usize;
        if shape & 0xFFFF != SEGMENT_SIZE {
            return Err(DAMAGED);
        }
        let table = file
            .get(word(TABLE_OFFSET)? as usize..)
            .and_then(|rest| rest.get(..SEGMENT_SIZE * (shape >> 16)));
        let mut elf = Self {
            movable: kind == MOVABLE_ARM,
            entry: word(ENTRY_OFFSET)?,
            segments: heapless::Vec::new(),
            dynamic: Span::default(),
            span: Span { start: u32::MAX, end: 0 },
            length: 0,
        };
        let linked_entry = elf.entry;
        let mut entry_found = false;
        for header in table.ok_or(CUT_SHORT)?.chunks_exact(SEGMENT_SIZE) {
            let [kind, offset, virtual_address, physical_address, stored, size] =
                core::array::from_fn(|field| little_endian(header, 4 * field).unwrap_or(0));
            let place = Span::new(if physical { physical_address } else { virtual_address }, size);
            if kind == PT_DYNAMIC {
                elf.dynamic = place;
            }
            if kind != PT_LOAD || size == 0 {
                continue;
            }
            let stored = if stored == 0 { Span::default() } else { Span::new(offset, stored) };
            if stored.end as usize > file.len() {
                return Err(CUT_SHORT);
            }
            // The MMU is off, so a program linked for virtual addresses starts at the physical one.
            if linked_entry.wrapping_sub(virtual_address) < stored.len() {
                elf.entry = place.start.wrapping_add(linked_entry.wrapping_sub(virtual_address));
                entry_found = true;
            }
            entry_found |= linked_entry.wrapping_sub(place.start) < stored.len();
            elf.span = Span { start: elf.span.start.min(place.start), end: elf.span.end.max(place.end) };
            elf.length = elf.length.max(stored.end);
            elf.segments.push(Segment { stored, place }).map_err(|_| DAMAGED)?;
        }
        if elf.segments.is_empty() {
            return Err(DAMAGED);
        }
        if !entry_found || elf.entry % 4 == 2 {
            return Err(Error::Entry(elf.entry, elf.span));
        }
        if elf.movable {
            // Moving by whole pages keeps everything as aligned as it was linked.
            elf.span.start &= !(PAGE - 1);
        }
        Ok(elf)
    }

    /// Adds `shift` to every pointer in the loaded `program`. The linker has listed where they are.
    fn relocate(&self, program: &mut [u8], shift: u32) -> Result<(), Error> {
        let offset = |linked: u32| linked.wrapping_sub(self.span.start) as usize;
        let word = |program: &[u8], linked: u32| little_endian(program, offset(linked)).ok_or(DAMAGED);
        let (mut table, mut size) = (0, 0);
        for at in (self.dynamic.start..self.dynamic.end).step_by(8) {
            match (word(program, at)?, word(program, at.wrapping_add(4))?) {
                (DT_NULL, _) => break,
                (DT_REL, value) => table = value,
                (DT_RELSZ, value) => size = value,
                (DT_NEEDED | DT_RELA | DT_JMPREL | DT_RELR, _) => return Err(Error::NeedsLinker),
                _ => {}
            }
        }
        for at in (table..table.saturating_add(size)).step_by(8) {
            match (word(program, at)?, word(program, at.wrapping_add(4))? as u8) {
                (_, R_ARM_NONE) => {}
                (pointer, R_ARM_RELATIVE) => {
                    let moved = word(program, pointer)?.wrapping_add(shift);
                    program[offset(pointer)..][..4].copy_from_slice(&moved.to_le_bytes());
                }
                _ => return Err(Error::NeedsLinker),
            }
        }
        Ok(())
    }
}
