//! Fills in `/chosen` and `/memory` while copying a flattened device tree.
//!
//! A tree is a header, a list of reserved memory, a stream of tokens, and the names of properties. Copying the
//! stream and adding to it on the way needs no insertion, so nothing is ever shifted.

use super::{COMMAND_LINE_MAX, Facts, Output};
use crate::image::{big_endian, device_tree_length};

/// The most that a tree grows by.
pub const GROWTH: u32 = COMMAND_LINE_MAX as u32 + 512;

const HEADER_SIZE: usize = 40;
const TOKENS_OFFSET: usize = 8;
const NAMES_OFFSET: usize = 12;
const RESERVED_OFFSET: usize = 16;
const BOOT_CPU_OFFSET: usize = 28;
const NAMES_SIZE_OFFSET: usize = 32;
const VERSION: u32 = 17;
const COMPATIBLE_VERSION: u32 = 16;
const RESERVATION_SIZE: usize = 16;

const BEGIN_NODE: u32 = 1;
const END_NODE: u32 = 2;
const PROPERTY: u32 = 3;
const NOP: u32 = 4;
const END: u32 = 9;

/// The properties that we write. Their names are added to the tree's in this order.
#[derive(Clone, Copy)]
enum Property {
    Bootargs,
    InitrdStart,
    InitrdEnd,
    DeviceType,
    Reg,
}

const NAMES: [&str; 5] = ["bootargs", "linux,initrd-start", "linux,initrd-end", "device_type", "reg"];

/// The nodes that we write to, both children of the root.
#[derive(Clone, Copy, PartialEq)]
enum Node {
    Chosen,
    Memory,
}

/// Copies `tree` to `bytes` with the facts filled in, and returns its new length; `None` if it is damaged.
// Kept a call, so that it stays in the loader's packed part.
#[inline(never)]
pub fn write(facts: &Facts, tree: &[u8], bytes: &mut [u8]) -> Option<u32> {
    let tree = tree.get(..device_tree_length(tree)? as usize)?;
    let part = |field| tree.get(big_endian(tree, field)? as usize..);
    let names = part(NAMES_OFFSET)?.get(..big_endian(tree, NAMES_SIZE_OFFSET)? as usize)?;
    let out = Output { bytes, length: HEADER_SIZE };
    let mut copy = Copier { out, facts, names, cells: [1, 1], written: [false; 2] };

    let reserved = part(RESERVED_OFFSET)?;
    let last = reserved.chunks_exact(RESERVATION_SIZE).position(|entry| entry == [0; RESERVATION_SIZE])?;
    copy.out.put(reserved.get(..(last + 1) * RESERVATION_SIZE)?)?;
    let tokens_at = copy.out.length as u32;
    copy.tokens(part(TOKENS_OFFSET)?)?;
    let names_at = copy.out.length as u32;
    copy.out.put(names)?;
    for name in NAMES {
        copy.out.put(name.as_bytes())?;
        copy.out.put(&[0])?;
    }

    let total = core::mem::take(&mut copy.out.length) as u32;
    copy.words(&[big_endian(tree, 0)?, total, tokens_at, names_at, HEADER_SIZE as u32])?;
    copy.words(&[VERSION, COMPATIBLE_VERSION, big_endian(tree, BOOT_CPU_OFFSET)?])?;
    copy.words(&[total - names_at, names_at - tokens_at])?;
    Some(total)
}

struct Copier<'a> {
    out: Output<'a>,
    facts: &'a Facts<'a>,
    names: &'a [u8],
    /// How many words the root's children take for an address, and for a size.
    cells: [u32; 2],
    /// Whether each [`Node`] has its properties yet.
    written: [bool; 2],
}

impl Copier<'_> {
    fn tokens(&mut self, mut rest: &[u8]) -> Option<()> {
        let mut depth = 0u32;
        let mut inside = None;
        loop {
            let token = big_endian(rest, 0)?;
            let length = match token {
                BEGIN_NODE => 4 + string(rest, 4)?.len() + 1,
                PROPERTY => 12 + big_endian(rest, 4).filter(|&size| size as usize <= rest.len())? as usize,
                END_NODE | NOP | END => 4,
                _ => return None,
            };
            let whole;
            (whole, rest) = rest.split_at_checked(length.next_multiple_of(4))?;
            match token {
                PROPERTY => {
                    let name = string(self.names, big_endian(whole, 8)? as usize)?;
                    match (depth, name) {
                        (1, b"#address-cells") => self.cells[0] = big_endian(whole, 12)?,
                        (1, b"#size-cells") => self.cells[1] = big_endian(whole, 12)?,
                        (2, _) if inside.is_some_and(|node| self.replaces(node, name)) => continue,
                        _ => {}
                    }
                }
                END_NODE if depth == 1 => {
                    self.add_if_missing(Node::Chosen, "chosen")?;
                    self.add_if_missing(Node::Memory, "memory")?;
                }
                _ => {}
            }
            self.out.put(whole)?;
            match token {
                BEGIN_NODE => depth += 1,
                END_NODE => depth = depth.checked_sub(1)?,
                END => return (depth == 0 && self.written == [true; 2]).then_some(()),
                _ => {}
            }
            if token == BEGIN_NODE && depth == 2 {
                inside = match string(whole, 4)?.split(|&byte| byte == b'@').next()? {
                    b"chosen" => Some(Node::Chosen),
                    b"memory" => Some(Node::Memory),
                    _ => None,
                };
                inside.map_or(Some(()), |node| self.fill(node))?;
            }
        }
    }

    /// Whether the tree's own property `name` is to be left out of `node`.
    fn replaces(&self, node: Node, name: &[u8]) -> bool {
        let is = |property: Property| NAMES[property as usize].as_bytes() == name;
        match node {
            Node::Chosen if is(Property::Bootargs) => !self.facts.command_line.is_empty(),
            Node::Chosen => is(Property::InitrdStart) || is(Property::InitrdEnd),
            Node::Memory => is(Property::DeviceType) || is(Property::Reg),
        }
    }

    fn add_if_missing(&mut self, node: Node, name: &str) -> Option<()> {
        if !self.written[node as usize] {
            self.words(&[BEGIN_NODE])?;
            self.out.text(name)?;
            self.fill(node)?;
            self.words(&[END_NODE])?;
        }
        Some(())
    }

    /// Writes our properties, once: a second memory node is left with none, and so counts for nothing.
    fn fill(&mut self, node: Node) -> Option<()> {
        if core::mem::replace(&mut self.written[node as usize], true) {
            return Some(());
        }
        let Facts { ram, command_line, initrd } = *self.facts;
        if node == Node::Memory {
            self.text(Property::DeviceType, "memory")?;
            let widened = |cells: u32| 2u32.checked_sub(cells).filter(|&skipped| skipped < 2);
            let (address, size) = (widened(self.cells[0])?, widened(self.cells[1])?);
            self.begin(Property::Reg, 4 * (4 - address - size))?;
            self.words(&[0, ram.start][address as usize..])?;
            return self.words(&[0, ram.len()][size as usize..]);
        }
        if !command_line.is_empty() {
            self.text(Property::Bootargs, command_line)?;
        }
        if !initrd.is_empty() {
            for (property, address) in
                [(Property::InitrdStart, initrd.start), (Property::InitrdEnd, initrd.end)]
            {
                self.begin(property, 4)?;
                self.words(&[address])?;
            }
        }
        Some(())
    }

    fn text(&mut self, property: Property, text: &str) -> Option<()> {
        self.begin(property, text.len() as u32 + 1)?;
        self.out.text(text)
    }

    fn begin(&mut self, property: Property, size: u32) -> Option<()> {
        let before: usize = NAMES[..property as usize].iter().map(|name| name.len() + 1).sum();
        self.words(&[PROPERTY, size, (self.names.len() + before) as u32])
    }

    fn words(&mut self, words: &[u32]) -> Option<()> {
        self.out.words(words, u32::to_be_bytes)
    }
}

/// The string at `at`, without its NUL.
fn string(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let bytes = bytes.get(at..)?;
    bytes.get(..bytes.iter().position(|&byte| byte == 0)?)
}
