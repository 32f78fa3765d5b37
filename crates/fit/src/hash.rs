//! The hashes of images.

use crate::Error;
use crate::image::{Image, text};
use core::ops::Range;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use stepstone_fast::crc::crc32;

/// Strongest first. Only the first counts on a board with a key: the others can be forged.
const ALGORITHMS: [&str; 4] = ["sha256", "sha1", "md5", "crc32"];

/// The SHA-256 digests of ranges of a file, taken while it was read.
#[derive(Default)]
pub(crate) struct Digests(pub heapless::Vec<(Range<usize>, [u8; 32]), 4>);

/// Checks an image against the strongest of its hashes. Returns false if it has none and needs none.
pub(crate) fn check(image: &Image, file: &[u8], known: &Digests, is_signed: bool) -> Result<bool, Error> {
    let allowed = if is_signed { &ALGORITHMS[..1] } else { &ALGORITHMS };
    let with = |name| image.hashes().find(|&node| text(node, "algo") == Some(name));
    let Some((name, node)) = allowed.iter().find_map(|&name| Some((name, with(name)?))) else {
        let needs_one = is_signed || image.hashes().next().is_some();
        return if needs_one { Err(Error::NoHash(image.role)) } else { Ok(false) };
    };
    let (stored, bytes) = (node.property("value").unwrap_or_default(), &file[image.data.clone()]);
    let matches = match name {
        "sha256" => match known.0.iter().find(|(range, _)| *range == image.data) {
            Some((_, digest)) => stored == digest,
            None => *stored == Sha256::digest(bytes)[..],
        },
        "sha1" => *stored == Sha1::digest(bytes)[..],
        "md5" => *stored == Md5::digest(bytes)[..],
        _ => stored == crc32(bytes).to_be_bytes(),
    };
    if matches { Ok(true) } else { Err(Error::Hash(image.role)) }
}
