//! Keeping several files in the board's RAM, so that all have arrived before any is installed.
//!
//! They wait in packed chunks at the top of the RAM, in the order of their use. Each in turn is unpacked to the
//! bottom, where it may grow over its own used chunks. The board checks a file in the RAM just above it, which can
//! reach chunks that still wait. `unzip` tests each chunk's CRC, so that never goes unnoticed.

use crate::transfer::{BLOCK, CHUNK, FILE, PACKED, Share, gzip};
use crate::{Error, Link};

/// Where the last chunk ends. An LCD's frame may lie above.
const TOP: usize = PACKED as usize + CHUNK + (1 << 20);

/// A file, cut up and packed.
pub(crate) struct Staged {
    bytes: Vec<u8>,
    /// Each chunk's address, and the chunk.
    chunks: Vec<(u32, Vec<u8>)>,
}

impl Staged {
    /// Finds a place for all the files, if there is one.
    pub fn plan(files: Vec<Vec<u8>>) -> Option<Vec<Self>> {
        let (mut staged, mut address) = (Vec::new(), TOP);
        for bytes in files.into_iter().rev() {
            let mut chunks = Vec::new();
            for (index, chunk) in bytes.chunks(CHUNK).enumerate().rev() {
                let packed = gzip(chunk);
                address -= packed.len().next_multiple_of(BLOCK);
                if address < FILE as usize + index * CHUNK + chunk.len() {
                    return None;
                }
                chunks.insert(0, (address as u32, packed));
            }
            staged.insert(0, Self { bytes, chunks });
        }
        Some(staged)
    }
}

impl Link<'_> {
    /// Sends a file to its waiting place.
    pub(crate) fn stage(&mut self, file: &Staged, step: &str) -> Result<(), Error> {
        let total = file.bytes.len();
        for (before, (address, packed)) in (0..).step_by(CHUNK).zip(&file.chunks) {
            self.send(*address, packed, CHUNK.min(total - before), Share { step, before, total })?;
        }
        Ok(())
    }

    /// Makes a waiting file the last download. Returns false if it has been written over.
    pub(crate) fn unstage(&mut self, file: &Staged) -> Result<bool, Error> {
        for (to, (from, _)) in (FILE..).step_by(CHUNK).zip(&file.chunks) {
            match self.unzip(*from, to) {
                Err(Error::Refused { .. }) => return Ok(false),
                outcome => outcome?,
            }
        }
        self.name_download(FILE, &file.bytes).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_grow_over_its_own_used_chunks_but_over_no_others() {
        let planned = |sizes: &[usize]| Staged::plan(sizes.iter().map(|&size| vec![0; size]).collect());
        let room = TOP - FILE as usize;
        let files = planned(&[5000, room - CHUNK]).unwrap();
        let chunks: Vec<_> = files.iter().flat_map(|file| &file.chunks).collect();
        assert!(chunks.is_sorted_by(|(first, packed), (next, _)| first + packed.len() as u32 <= *next));
        assert!(planned(&[room]).is_none());
    }
}
