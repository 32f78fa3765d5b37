//! Flattened device trees, as chapter 5 of the Devicetree Specification lays them out.
//!
//! A tree is a header, a list of reserved memory, a stream of tokens, and the names of properties.
//! [`Tree`] reads one, [`Editor`] changes one where it lies, and [`value`] converts what a property holds
//! to and from the notation of a source file.

mod edit;
mod tree;
pub mod value;

pub use edit::Editor;
pub use tree::{Item, Node, Token, Tree};

use ufmt::{Formatter, uDisplay, uWrite};

/// The names of the header's words, in their order.
pub const HEADER_FIELDS: [&str; 10] = [
    "magic",
    "totalsize",
    "off_dt_struct",
    "off_dt_strings",
    "off_mem_rsvmap",
    "version",
    "last_comp_version",
    "boot_cpuid_phys",
    "size_dt_strings",
    "size_dt_struct",
];

/// The header's fields after the magic number, by their offsets.
#[allow(missing_docs)]
pub mod field {
    pub const TOTAL_SIZE: usize = 4;
    pub const TOKENS_OFFSET: usize = 8;
    pub const NAMES_OFFSET: usize = 12;
    pub const RESERVED_OFFSET: usize = 16;
    pub const VERSION: usize = 20;
    pub const COMPATIBLE_VERSION: usize = 24;
    pub const BOOT_CPU: usize = 28;
    pub const NAMES_SIZE: usize = 32;
    pub const TOKENS_SIZE: usize = 36;
}

pub(crate) const HEADER_SIZE: usize = 40;
pub(crate) const VERSION: u32 = 17;

pub(crate) const BEGIN_NODE: u32 = 1;
pub(crate) const END_NODE: u32 = 2;
/// The token that starts a property.
pub const PROPERTY: u32 = 3;
const NOP: u32 = 4;
const END: u32 = 9;

/// A property's token, length and name come before its value.
const PROPERTY_HEAD: usize = 12;

/// Why a tree cannot be read or changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The magic number is missing.
    NotATree,
    /// It is cut short, or its structure is not that of a version 17 tree.
    Damaged,
    /// Its parts are not in the order in which `dtc` writes them, so they cannot be shifted.
    Unordered,
    /// No node has that path.
    NoNode,
    /// The node has no property of that name.
    NoProperty,
    /// The node to be made is there already.
    Exists,
    /// The name is empty or holds a character that names cannot.
    BadName,
    /// The root cannot be removed.
    IsRoot,
    /// The change needs more room than the tree's size leaves.
    Full,
    /// A value is not written as cells, bytes or strings.
    BadValue,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::NotATree => "there is no device tree at that address",
            Self::Damaged => "the device tree is damaged or cut short; load it again",
            Self::Unordered => "this device tree cannot be changed in place; pass it through dtc",
            Self::NoNode => "the device tree has no such node; fdt list shows those that it has",
            Self::NoProperty => "that node has no such property; fdt list shows those that it has",
            Self::Exists => "that node exists already",
            Self::BadName => "a name cannot be empty, or hold a space or a slash",
            Self::IsRoot => "the root node cannot be removed",
            Self::Full => "the device tree is full; fdt resize makes room",
            Self::BadValue => "write a value as <1 0x20>, as [01 ab] or as strings",
        })
    }
}
