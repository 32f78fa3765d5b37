//! The signature of a configuration.
//!
//! `mkimage` signs some of the tree's tokens as they are stored, and then the names of properties. It also
//! notes in `hashed-nodes` which nodes it took. That note is not signed, so we never read it: the nodes are
//! those that the boot is about to use. Whatever is changed or swapped in them changes the digest.

use crate::Error;
use crate::image::{Image, text};
use crate::key::Key;
use sha2::{Digest, Sha256};
use stepstone_formats::fdt::{Item, Node, Tree};

/// These say where an image's bytes are. The bytes are covered by its hash, so they may move after signing.
const UNSIGNED_PROPERTIES: [&str; 4] = ["data", "data-size", "data-offset", "data-position"];

/// The root, `images`, an image, a hash, and room to spare.
const MOST_LEVELS: usize = 16;

/// How many of a configuration's signatures are tried, for images signed with several keys.
const MOST_SIGNATURES: usize = 8;

/// How much of a node is signed.
#[derive(Clone, Copy, PartialEq)]
enum Signed {
    Nothing,
    /// That it exists, as the child of a node that is signed whole.
    Name,
    Whole,
}

/// Passes if one of the configuration's signatures was made with `key`, for it and for these images.
pub(crate) fn check(tree: Tree, configuration: Node, images: &[Image], key: &str) -> Result<(), Error> {
    let key = Key::parse(key)?;
    let is_used = |offset: usize| {
        [tree.root(), configuration].iter().any(|node| node.offset() == offset)
            || images.iter().any(|image| image.signed_nodes().any(|node| node.offset() == offset))
    };
    let mut refusal = Error::Unsigned;
    let nodes = configuration.children().filter(|node| node.name().starts_with("signature"));
    for node in nodes.take(MOST_SIGNATURES) {
        let Some(value) = node.property("value") else { continue };
        if text(node, "algo") != Some("sha256,rsa2048") || text(node, "padding") == Some("pss") {
            refusal = Error::Algorithm;
            continue;
        }
        let digest = signed_names(tree, node).and_then(|names| digest(tree, &is_used, names));
        if digest.is_some_and(|digest| key.has_signed(&digest, value)) {
            return Ok(());
        }
        refusal = Error::Signature;
    }
    Err(refusal)
}

/// The names that were in the tree when it was signed. Signing adds more after them.
fn signed_names<'a>(tree: Tree<'a>, signature: Node) -> Option<&'a [u8]> {
    // The first cell is an offset, which must be zero: other bytes could stand in for names that were changed.
    let length = signature.property("hashed-strings")?.strip_prefix(&[0; 4])?.try_into().ok()?;
    tree.names().get(..u32::from_be_bytes(length) as usize)
}

fn digest(tree: Tree, is_used: &dyn Fn(usize) -> bool, names: &[u8]) -> Option<[u8; 32]> {
    let mut hash = Sha256::new();
    let mut open = heapless::Vec::<Signed, MOST_LEVELS>::new();
    for token in tree.tokens() {
        let is_in_whole = open.last() == Some(&Signed::Whole);
        let is_signed = match token.item {
            Item::Begin(_) => {
                let inherited = if is_in_whole { Signed::Name } else { Signed::Nothing };
                let signed = if is_used(token.offset) { Signed::Whole } else { inherited };
                open.push(signed).ok()?;
                signed != Signed::Nothing
            }
            Item::End => open.pop()? != Signed::Nothing,
            Item::Property(name, _) if is_in_whole && !UNSIGNED_PROPERTIES.contains(&name) => {
                // A token only points to its name, so the name and its NUL must be signed too.
                names.get(token.name_offset()? as usize + name.len())?;
                true
            }
            Item::Property(..) => false,
            Item::Nop => is_in_whole,
            Item::Last => true,
        };
        if is_signed {
            hash.update(token.bytes);
        }
    }
    hash.update(names);
    Some(hash.finalize().into())
}
