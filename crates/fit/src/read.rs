//! Reading a FIT image from flash.
//!
//! The tree says what its images are only after their bytes, so it must be in RAM whole before it can be
//! checked. SHA-256 is slower than the flash, though, and need not wait: every long value is hashed as it
//! arrives, while the next page is fetched. [`check`](crate::check) later looks those digests up by range.

use crate::configuration::extents;
use crate::hash::Digests;
use crate::{Error, is_fit};
use core::ops::Range;
use sha2::{Digest, Sha256};
use stepstone_formats::fdt::{PROPERTY, Tree, field};
use stepstone_formats::load::{self, Role};
use stepstone_io::source::Source;

/// A value of this many bytes is taken for an image.
const LONG: usize = 4096;

/// Copies the FIT image, uImage or zImage that `source` starts with, unchecked, and returns its length.
pub fn fetch(source: &mut dyn Source, into: &mut [u8]) -> Result<u32, load::Error> {
    if !is_fit(source.peek()?) {
        return load::fetch(source, into);
    }
    Ok(Reading { source, into, filled: 0, digests: None }.all()? as u32)
}

/// Like [`fetch`] for a FIT image, and takes the digests of its images on the way.
pub(crate) fn fetch_hashing(
    source: &mut dyn Source,
    into: &mut [u8],
    digests: &mut Digests,
) -> Result<usize, Error> {
    Reading { source, into, filled: 0, digests: Some(digests) }.all()
}

struct Reading<'a> {
    source: &'a mut dyn Source,
    into: &'a mut [u8],
    filled: usize,
    digests: Option<&'a mut Digests>,
}

impl Reading<'_> {
    fn all(mut self) -> Result<usize, Error> {
        let length = self.word(field::TOTAL_SIZE)?;
        self.fits(length)?;
        self.tokens(length)?;
        self.read_to(length)?;
        // Images that lie behind the tree, in the order of their places.
        loop {
            let tree = Tree::new(&self.into[..self.filled]).map_err(|_| Error::Damaged)?;
            let unread = extents(tree).filter(|data| data.end > self.filled);
            match unread.min_by_key(|data| data.start) {
                Some(data) => self.image(data)?,
                None => return Ok(self.filled),
            }
        }
    }

    /// Steps from property to property. No word of a node's name can be mistaken for a property's token.
    fn tokens(&mut self, length: usize) -> Result<(), Error> {
        let mut at = self.word(field::TOKENS_OFFSET)?;
        let end = at.saturating_add(self.word(field::TOKENS_SIZE)?).min(length);
        while at < end {
            if self.word(at)? != PROPERTY as usize {
                at += 4;
                continue;
            }
            // The token is followed by the value's length and the name's offset.
            let value = at + 12..(at + 12).saturating_add(self.word(at + 4)?);
            if value.end > end {
                return Err(Error::Damaged);
            }
            at = value.end.next_multiple_of(4);
            self.image(value)?;
        }
        Ok(())
    }

    fn image(&mut self, data: Range<usize>) -> Result<(), Error> {
        self.fits(data.end)?;
        self.read_to(data.start)?;
        let is_worth_it = data.len() >= LONG && self.filled == data.start;
        let Some(digests) = self.digests.as_mut().filter(|digests| is_worth_it && !digests.0.is_full())
        else {
            return self.read_to(data.end);
        };
        self.source.expect_slow_use(true)?;
        let digest = read_hashing(self.source, &mut self.into[data.clone()]);
        self.source.expect_slow_use(false)?;
        self.filled = data.end;
        digests.0.extend([(data, digest?)]);
        Ok(())
    }

    fn word(&mut self, at: usize) -> Result<usize, Error> {
        self.read_to(at + 4)?;
        Ok(u32::from_be_bytes(*self.into[at..].first_chunk().ok_or(Error::Damaged)?) as usize)
    }

    fn read_to(&mut self, end: usize) -> Result<(), Error> {
        self.fits(end)?;
        if end > self.filled {
            self.source.read(&mut self.into[self.filled..end])?;
            self.filled = end;
        }
        Ok(())
    }

    fn fits(&self, end: usize) -> Result<(), load::Error> {
        if end <= self.into.len() { Ok(()) } else { Err(load::Error::NoRoom(Role::File, end as u32)) }
    }
}

fn read_hashing(source: &mut dyn Source, mut into: &mut [u8]) -> Result<[u8; 32], Error> {
    let mut hash = Sha256::new();
    while !into.is_empty() {
        let count = source.read_piece(into)?;
        hash.update(&into[..count]);
        into = &mut into[count..];
    }
    Ok(hash.finalize().into())
}
