//! The file that holds a NOR chip's contents.

use super::nor::SIZE;
use crate::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

/// The file stays open and is changed in place, so that its lock lasts for the whole run.
#[derive(Clone)]
pub(super) struct ImageFile {
    path: PathBuf,
    file: Arc<File>,
    /// Why it could not be opened for writing. That matters only when there is something to write.
    read_only: Option<io::ErrorKind>,
}

impl ImageFile {
    /// Opens the file and reads it. One that is too large is refused without reading it all.
    pub fn open(path: PathBuf) -> Result<(Self, Vec<u8>), Error> {
        let about = path.metadata().map_err(Error::file("read", &path))?;
        if !about.is_file() {
            return Err(Error::file("read", path)(io::Error::other("it is not a regular file")));
        }
        Error::check_fit("the 2 MiB of NOR", 0, about.len(), SIZE.into())?;
        let (file, read_only) = match File::options().read(true).write(true).open(&path) {
            Ok(file) => (file, None),
            Err(error) => (File::open(&path).map_err(Error::file("read", &path))?, Some(error.kind())),
        };
        let mut bytes = Vec::new();
        (&file).take(u64::from(SIZE) + 1).read_to_end(&mut bytes).map_err(Error::file("read", &path))?;
        Ok((Self { path, file: Arc::new(file), read_only }, bytes))
    }

    /// Keeps writers off the file for as long as it is open, and readers too if we are `writing`.
    pub fn lock(&self, writing: bool) -> Result<(), Error> {
        let alone = writing && self.read_only.is_none();
        super::file_lock::hold(&self.file, alone).then_some(()).ok_or_else(|| Error::InUse(self.path.clone()))
    }

    /// Writes the chip's contents. The file grows only as far as the chip has been programmed.
    pub fn save(&self, contents: &[u8]) -> Result<(), Error> {
        let write = || {
            self.read_only.map_or(Ok(()), |kind| Err(io::Error::from(kind)))?;
            let mut file = &*self.file;
            let programmed = contents.iter().rposition(|&byte| byte != 0xFF).map_or(0, |last| last + 1);
            let length = programmed.max(file.metadata()?.len() as usize).min(contents.len());
            file.rewind()?;
            file.write_all(&contents[..length])
        };
        write().map_err(Error::file("write", &self.path))
    }
}
