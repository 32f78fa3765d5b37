//! The file that holds a flash chip's contents.

use super::file_lock::hold;
use crate::Error;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

/// The file stays open and is changed in place. So its lock lasts for the whole run, and a new file under the same
/// name is never written to.
pub(super) struct ImageFile {
    pub path: PathBuf,
    file: File,
    /// Why it could not be opened for writing. That matters only when there is something to write.
    read_only: Option<io::ErrorKind>,
}

impl ImageFile {
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let open = || {
            // Opening a pipe could wait for ever.
            if !path.metadata()?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            match File::options().read(true).write(true).open(&path) {
                Ok(file) => Ok((file, None)),
                Err(error) => Ok((File::open(&path)?, Some(error.kind()))),
            }
        };
        let (file, read_only) = open().map_err(Error::file("read", &path))?;
        Ok(Self { path, file, read_only })
    }

    pub fn size(&self) -> Result<u64, Error> {
        Ok(self.file.metadata().map_err(Error::file("read", &self.path))?.len())
    }

    /// Keeps writers off the file for as long as it is open, and readers too if we are `writing`.
    pub fn lock(&self, writing: bool) -> Result<(), Error> {
        let alone = writing && self.read_only.is_none();
        hold(&self.file, alone).then_some(()).ok_or_else(|| Error::InUse(self.path.clone()))
    }

    pub fn read_at(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let read = self.at(offset).and_then(|mut file| file.read_exact(bytes));
        read.map_err(|cause| Error::file("read", &self.path)(cause))
    }

    pub fn write_at(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let written = match self.read_only {
            Some(kind) => Err(kind.into()),
            None => self.at(offset).and_then(|mut file| file.write_all(bytes)),
        };
        written.map_err(Error::file("write", &self.path))
    }

    fn at(&self, offset: usize) -> io::Result<&File> {
        (&self.file).seek(SeekFrom::Start(offset as u64)).map(|_| &self.file)
    }
}
