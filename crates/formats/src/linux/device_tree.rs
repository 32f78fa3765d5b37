//! Fills in `/chosen` and `/memory` while copying a flattened device tree.
//!
//! Copying the stream of tokens and adding to it on the way needs no insertion, so nothing is ever shifted.

use super::{COMMAND_LINE_MAX, Facts, Output};
use crate::fdt::{BEGIN_NODE, END_NODE, HEADER_SIZE, Item, PROPERTY, Tree, VERSION, field};
use crate::image::big_endian;

/// The most that a tree grows by.
pub const GROWTH: u32 = COMMAND_LINE_MAX as u32 + 512;

const COMPATIBLE_VERSION: u32 = 16;
const RESERVATION_SIZE: usize = 16;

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
    let tree = Tree::new(tree).ok()?;
    let (header, names) = (|at| big_endian(tree.bytes(), at), tree.names());
    let out = Output { bytes, length: HEADER_SIZE };
    let mut copy = Copier { out, facts, names, cells: [1, 1], written: [false; 2] };

    let reserved = tree.bytes().get(header(field::RESERVED_OFFSET)? as usize..)?;
    let last = reserved.chunks_exact(RESERVATION_SIZE).position(|entry| entry == [0; RESERVATION_SIZE])?;
    copy.out.put(reserved.get(..(last + 1) * RESERVATION_SIZE)?)?;
    let tokens_at = copy.out.length as u32;
    copy.tokens(&tree)?;
    let names_at = copy.out.length as u32;
    copy.out.put(names)?;
    for name in NAMES {
        copy.out.put(name.as_bytes())?;
        copy.out.put(&[0])?;
    }

    let total = core::mem::take(&mut copy.out.length) as u32;
    copy.words(&[header(0)?, total, tokens_at, names_at, HEADER_SIZE as u32])?;
    copy.words(&[VERSION, COMPATIBLE_VERSION, header(field::BOOT_CPU)?])?;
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
    fn tokens(&mut self, tree: &Tree) -> Option<()> {
        let mut depth = 0u32;
        let mut inside = None;
        for token in tree.tokens() {
            match (depth, token.item) {
                (1, Item::Property("#address-cells", value)) => self.cells[0] = big_endian(value, 0)?,
                (1, Item::Property("#size-cells", value)) => self.cells[1] = big_endian(value, 0)?,
                (2, Item::Property(name, _)) if inside.is_some_and(|node| self.replaces(node, name)) => {
                    continue;
                }
                (1, Item::End) => {
                    self.add_if_missing(Node::Chosen, "chosen")?;
                    self.add_if_missing(Node::Memory, "memory")?;
                }
                _ => {}
            }
            self.out.put(token.bytes)?;
            if let (1, Item::Begin(name)) = (depth, token.item) {
                inside = match name.as_bytes().split(|&byte| byte == b'@').next()? {
                    b"chosen" => Some(Node::Chosen),
                    b"memory" => Some(Node::Memory),
                    _ => None,
                };
                inside.map_or(Some(()), |node| self.fill(node))?;
            }
            match token.item {
                Item::Begin(_) => depth += 1,
                Item::End => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// Whether the tree's own property `name` is to be left out of `node`.
    fn replaces(&self, node: Node, name: &str) -> bool {
        let is = |property: Property| NAMES[property as usize] == name;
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
