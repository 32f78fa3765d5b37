//! One file in a FIT image.

use crate::{Error, Role};
use core::ffi::CStr;
use core::ops::Range;
use stepstone_formats::fdt::{Node, Tree};
use stepstone_formats::image::uimage::{Compression, Contents, Header};

/// An image that a configuration names. Its hash has not been checked yet.
pub(crate) struct Image<'a> {
    pub role: Role,
    node: Node<'a>,
    /// Where in the file its bytes are.
    pub data: Range<usize>,
}

impl<'a> Image<'a> {
    /// Reads the node of an image in a file of `length` bytes.
    pub fn new(tree: Tree, node: Node<'a>, role: Role, length: usize) -> Result<Self, Error> {
        if !text(node, "type").is_some_and(|kind| role.takes(kind)) {
            return Err(Error::Property("type"));
        }
        // Linux unpacks its initrd by itself, whatever this says.
        if !matches!(role, Role::Kernel | Role::Ramdisk)
            && text(node, "compression").is_some_and(|how| how != "none")
        {
            return Err(Error::Property("compression"));
        }
        if node.child("cipher").is_some() {
            return Err(Error::Unsupported("encryption"));
        }
        let data = data(tree, node).filter(|data| !data.is_empty()).ok_or(Error::Property("data"))?;
        if data.end > length { Err(Error::Damaged) } else { Ok(Self { role, node, data }) }
    }

    pub fn hashes(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node.children().filter(|child| child.name().starts_with("hash"))
    }

    /// The nodes that a configuration's signature must cover for this image.
    pub fn signed_nodes(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.hashes().chain([self.node])
    }

    /// A kernel's properties, as the header of a uImage would give them.
    pub fn header(&self) -> Result<Header, Error> {
        for (name, wanted) in [("arch", "arm"), ("os", "linux")] {
            if text(self.node, name).is_some_and(|given| given != wanted) {
                return Err(Error::Property(name));
            }
        }
        let mut header = Header::for_kernel(self.node.name(), &[]);
        header.size = self.data.len() as u32;
        header.compression = [Compression::NONE, Compression::GZIP, Compression::LZ4]
            .into_iter()
            .find(|known| known.name() == text(self.node, "compression").unwrap_or("none"))
            .ok_or(Error::Unsupported("a kernel packed by neither gzip nor lz4"))?;
        if text(self.node, "type") == Some("kernel_noload") {
            header.contents = Contents::KERNEL_ANYWHERE;
        } else {
            header.load = number(self.node, "load").ok_or(Error::Property("load"))?;
            header.entry = number(self.node, "entry").ok_or(Error::Property("entry"))?;
        }
        Ok(header)
    }
}

/// Where an image's bytes are: in the tree or, after `mkimage -E`, behind it.
pub(crate) fn data(tree: Tree, image: Node) -> Option<Range<usize>> {
    if let Some(bytes) = image.property("data") {
        let start = bytes.as_ptr().addr() - tree.bytes().as_ptr().addr();
        return Some(start..start + bytes.len());
    }
    let behind_tree = tree.bytes().len().next_multiple_of(4) as u32;
    let start =
        number(image, "data-position").or_else(|| number(image, "data-offset")?.checked_add(behind_tree))?;
    Some(start as usize..start.checked_add(number(image, "data-size")?)? as usize)
}

/// A property that is one string.
pub(crate) fn text<'a>(node: Node<'a>, name: &str) -> Option<&'a str> {
    CStr::from_bytes_with_nul(node.property(name)?).ok()?.to_str().ok()
}

/// A property that is a 32-bit number, in one cell or two.
fn number(node: Node, name: &str) -> Option<u32> {
    let (high, low) = node.property(name)?.split_last_chunk()?;
    matches!(high, [] | [0, 0, 0, 0]).then_some(u32::from_be_bytes(*low))
}
