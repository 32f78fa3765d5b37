//! A file that the user names, measured before any of it is read.

use crate::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use stepstone_storage::install::PIECE_SIZE;

/// Nothing larger fits any chip, even with its spare bytes.
pub const LARGEST_FILE: u32 = 1056 << 20;

/// A file that can be read many times, whole or in pieces.
#[derive(Debug)]
pub struct Input {
    file: File,
    length: u32,
}

impl Input {
    /// Opens a file of at most `limit` bytes. What comes through a pipe is kept in a temporary file.
    pub fn open(path: &Path, limit: u32) -> Result<Self, Error> {
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            let mut kept = tempfile::tempfile()?;
            io::copy(&mut file.take(u64::from(limit) + 1), &mut kept)?;
            file = kept;
        }
        let length = u32::try_from(file.metadata()?.len()).ok().filter(|&length| length <= limit);
        Ok(Self { file, length: length.ok_or(Error::TooLarge(limit))? })
    }

    /// Bytes that are in memory.
    pub fn of(bytes: &[u8]) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        Ok(Self { file, length: u32::try_from(bytes.len()).map_err(io::Error::other)? })
    }

    /// Its length.
    pub fn length(&self) -> u32 {
        self.length
    }

    /// Leaves out all but the first `length` bytes from now on.
    pub fn shorten(&mut self, length: u32) {
        self.length = self.length.min(length);
    }

    /// All of it.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.pieces(self.length.max(1) as usize).next().unwrap_or(Ok(Vec::new()))
    }

    /// Its pieces of `size` bytes, which should be a multiple of [`PIECE_SIZE`]. The last may be shorter.
    pub fn pieces(&self, size: usize) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        debug_assert!(size.is_multiple_of(PIECE_SIZE) || size >= self.length as usize);
        (0..self.length as usize).step_by(size).map(move |start| {
            let (mut file, mut piece) = (&self.file, vec![0; size.min(self.length as usize - start)]);
            file.seek(io::SeekFrom::Start(start as u64))?;
            file.read_exact(&mut piece).map(|()| piece)
        })
    }
}
