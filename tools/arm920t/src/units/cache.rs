//! One cache: 8 segments of 64 ways, virtually indexed and tagged, with its real contents.

use super::directory::Directory;
use super::{LINE, LINE_WORDS, LINES};
use crate::Width;
use crate::bits::bits;

const SEGMENTS: usize = 8;
const WAYS: usize = LINES / SEGMENTS;
const BYTES: usize = LINES * LINE as usize;
/// Where CP15 operands keep a way's number.
const WAY_SHIFT: u32 = 26;
const SHORTCUTS: usize = 1024;

/// Proof that an address was translated, permitted and found in the cache.
#[derive(Clone, Copy, Default)]
struct Shortcut {
    /// The line's virtual address together with the context of the time, for each kind of access allowed.
    read_key: u64,
    write_key: u64,
    /// Where the line starts in `Cache::bytes`.
    offset: u32,
}

/// In a context: the core is in user mode. The bit is free, as keys have only a line's address and the two
/// bits that spoil an unaligned access.
const USER: u64 = 1 << 2;
/// In a context: one step of a counter that outdates every shortcut.
const GENERATION: u64 = 1 << 32;

/// The words of a line and which halves of them memory lacks.
pub struct Unwritten {
    pub physical: u32,
    pub words: [u32; LINE_WORDS],
    pub dirty: [bool; 2],
}

#[derive(Clone)]
pub struct Cache {
    context: u64,
    shortcuts: [Shortcut; SHORTCUTS],
    bytes: [u8; BYTES],
    valid: [bool; LINES],
    /// One for each half line.
    dirty: [bool; 2 * LINES],
    /// The line's memory has been written by another route since it was filled.
    suspect: [bool; LINES],
    by_virtual: Directory,
    by_physical: Directory,
    /// Ways below this are locked down.
    first_way: usize,
    next_way: [usize; SEGMENTS],
    random: fastrand::Rng,
}

impl Default for Cache {
    fn default() -> Self {
        Cache {
            context: GENERATION,
            shortcuts: [Shortcut::default(); SHORTCUTS],
            bytes: [0; BYTES],
            valid: [false; LINES],
            dirty: [false; 2 * LINES],
            suspect: [false; LINES],
            by_virtual: Directory::default(),
            by_physical: Directory::default(),
            first_way: 0,
            next_way: [0; SEGMENTS],
            // The same for every board, so that timings do not depend on the seed of its noise.
            random: fastrand::Rng::with_seed(0),
        }
    }
}

fn slot(address: u32) -> usize {
    (address / LINE) as usize % SHORTCUTS
}

fn segment(address: u32) -> usize {
    (address / LINE) as usize % SEGMENTS
}

fn offset(line: usize, address: u32) -> u32 {
    line as u32 * LINE + address % LINE
}

impl Cache {
    #[inline(always)]
    fn key(&self, address: u32, width: Width) -> u64 {
        u64::from(address & !(LINE - width.bytes())) | self.context
    }

    /// Reads by shortcut, if there is one and the address is aligned.
    #[inline(always)]
    pub fn quick_read(&self, address: u32, width: Width) -> Option<u32> {
        let shortcut = &self.shortcuts[slot(address)];
        (shortcut.read_key == self.key(address, width))
            .then(|| self.get(shortcut.offset | (address % LINE), width))
    }

    /// Writes by shortcut, if there is one and the address is aligned.
    #[inline(always)]
    pub fn quick_write(&mut self, address: u32, width: Width, value: u32) -> bool {
        let shortcut = &self.shortcuts[slot(address)];
        let hit = shortcut.write_key == self.key(address, width);
        if hit {
            self.put(shortcut.offset | (address % LINE), width, value, true);
        }
        hit
    }

    /// Lets reads of the virtual `address`, and writes if `writable`, go straight to `line`.
    pub fn add_shortcut(&mut self, address: u32, line: usize, writable: bool) {
        if !self.suspect[line] {
            let key = self.key(address & !(LINE - 1), Width::Byte);
            let write_key = if writable { key } else { 0 };
            self.shortcuts[slot(address)] = Shortcut { read_key: key, write_key, offset: offset(line, 0) };
        }
    }

    pub fn forget_shortcuts(&mut self) {
        self.context = self.context.checked_add(GENERATION).unwrap_or_else(|| {
            self.shortcuts.fill(Shortcut::default());
            self.context & USER | GENERATION
        });
    }

    fn forget_shortcut(&mut self, line: usize) {
        self.shortcuts[slot(self.by_virtual.address(line))] = Shortcut::default();
    }

    pub fn set_user(&mut self, user: bool) {
        self.context = self.context & !USER | if user { USER } else { 0 };
    }

    #[inline(always)]
    fn get(&self, offset: u32, width: Width) -> u32 {
        let size = width.bytes() as usize;
        let start = offset as usize & (BYTES - size);
        match width {
            Width::Byte => self.bytes[start].into(),
            Width::Half => u16::from_le_bytes([0, 1].map(|index| self.bytes[start + index])).into(),
            Width::Word => u32::from_le_bytes([0, 1, 2, 3].map(|index| self.bytes[start + index])),
        }
    }

    #[inline(always)]
    fn put(&mut self, offset: u32, width: Width, value: u32, dirty: bool) {
        let start = offset as usize & (BYTES - width.bytes() as usize);
        match width {
            Width::Byte => self.bytes[start] = value as u8,
            Width::Half => self.bytes[start..start + 2].copy_from_slice(&(value as u16).to_le_bytes()),
            Width::Word => self.bytes[start..start + 4].copy_from_slice(&value.to_le_bytes()),
        }
        self.dirty[start / (LINE as usize / 2)] |= dirty;
    }

    /// Reads the part of `line` that `address` names.
    #[inline]
    pub fn read(&self, line: usize, address: u32, width: Width) -> u32 {
        self.get(offset(line, address), width)
    }

    /// Writes the part of `line` that `address` names; `dirty` if memory is not written too.
    #[inline]
    pub fn write(&mut self, line: usize, address: u32, width: Width, value: u32, dirty: bool) {
        self.put(offset(line, address), width, value, dirty);
    }

    /// The line that holds a modified virtual address.
    #[inline]
    pub fn find(&self, address: u32) -> Option<usize> {
        self.by_virtual.find(address).next()
    }

    /// The lines that hold a physical address, under any virtual one.
    #[inline]
    pub fn copies(&self, physical: u32) -> impl Iterator<Item = usize> {
        self.by_physical.find(physical)
    }

    /// The line that a CP15 index operand names, if it is in use.
    pub fn at_index(&self, index: u32) -> Option<usize> {
        Some(segment(index) * WAYS + (index >> WAY_SHIFT) as usize).filter(|&line| self.valid[line])
    }

    /// Whether memory lacks the half of `line` that `address` names.
    pub fn is_dirty(&self, line: usize, address: u32) -> bool {
        self.dirty[(offset(line, address) / (LINE / 2)) as usize]
    }

    pub fn is_suspect(&self, line: usize) -> bool {
        self.suspect[line]
    }

    /// Notes that every copy of a physical address may now be out of date.
    #[inline]
    pub fn suspect(&mut self, physical: u32) {
        loop {
            let Some(line) = self.copies(physical).find(|&line| !self.suspect[line]) else { return };
            self.suspect[line] = true;
            self.forget_shortcut(line);
        }
    }

    /// The line that the next fill for `address` replaces. Like the silicon, it does not prefer an empty one.
    pub fn victim(&mut self, address: u32, round_robin: bool) -> usize {
        let segment = segment(address);
        let way = self.next_way[segment];
        self.next_way[segment] = match round_robin {
            true if way + 1 < WAYS => way + 1,
            true => self.first_way,
            false => self.random.usize(self.first_way..WAYS),
        };
        segment * WAYS + way
    }

    /// Replaces a clean line.
    pub fn fill(&mut self, line: usize, address: u32, physical: u32, words: &[u32; LINE_WORDS]) {
        self.invalidate(line);
        self.valid[line] = true;
        self.suspect[line] = false;
        self.by_virtual.insert(line, address);
        self.by_physical.insert(line, physical);
        for (index, &word) in (0..).zip(words) {
            self.write(line, 4 * index, Width::Word, word, false);
        }
    }

    /// Marks a dirty line clean, and returns what must be written to memory.
    pub fn take_unwritten(&mut self, line: usize) -> Option<Unwritten> {
        let dirty = [0, 1].map(|half| std::mem::take(&mut self.dirty[2 * line + half]));
        dirty.contains(&true).then(|| {
            // The next store must take the long way, to tell the instruction cache.
            self.forget_shortcut(line);
            let words = std::array::from_fn(|index| self.read(line, 4 * index as u32, Width::Word));
            Unwritten { physical: self.by_physical.address(line), words, dirty }
        })
    }

    pub fn invalidate(&mut self, line: usize) {
        if std::mem::take(&mut self.valid[line]) {
            self.forget_shortcut(line);
            self.by_virtual.remove(line);
            self.by_physical.remove(line);
            self.dirty[2 * line..][..2].fill(false);
        }
    }

    pub fn invalidate_address(&mut self, address: u32) {
        if let Some(line) = self.find(address) {
            self.invalidate(line);
        }
    }

    pub fn invalidate_all(&mut self) {
        self.valid.fill(false);
        self.dirty.fill(false);
        self.by_virtual.clear();
        self.by_physical.clear();
        self.forget_shortcuts();
    }

    /// Register c9.
    pub fn lockdown(&self) -> u32 {
        (self.first_way as u32) << WAY_SHIFT
    }

    pub fn set_lockdown(&mut self, value: u32) {
        self.first_way = bits(value, 31, WAY_SHIFT) as usize;
        self.next_way.fill(self.first_way);
    }
}
