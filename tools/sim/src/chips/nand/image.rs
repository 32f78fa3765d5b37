//! The contents that a chip starts with. A machine and all its snapshots share them, and they never change.

use super::NandPart;
use crate::chips::file_lock::hold;
use crate::{Error, NandImage};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) struct Image {
    pub part: NandPart,
    bytes: Vec<u8>,
    file: Option<Mutex<ImageFile>>,
    unreadable: AtomicBool,
}

struct ImageFile {
    path: PathBuf,
    /// Held open, so that a new file under the same name is never written to.
    file: File,
    /// Why the file could not be opened for writing. It matters only when there is something to write.
    read_only: Option<io::ErrorKind>,
    /// What saved blocks held at the start, for the snapshots that still need it.
    overwritten: BTreeMap<u32, Vec<u8>>,
}

impl Image {
    pub fn open(image: NandImage) -> Result<Self, Error> {
        let (part, bytes, file) = match image {
            NandImage::Blank(part) => (part, Vec::new(), None),
            NandImage::Bytes(part, bytes) => (part, bytes, None),
            NandImage::File(path) => {
                let (part, file) = ImageFile::open(path)?;
                (part, Vec::new(), Some(Mutex::new(file)))
            }
        };
        Error::check_fit("the NAND chip", 0, bytes.len() as u64, part.image_size())?;
        Ok(Self { part, bytes, file, unreadable: AtomicBool::new(false) })
    }

    fn file(&self) -> Option<MutexGuard<'_, ImageFile>> {
        self.file.as_ref().map(|file| file.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn block_size(&self) -> usize {
        self.part.raw_page_size() * self.part.pages_per_block() as usize
    }

    /// Fills `pages`, which lie within one block, from page `first` on.
    pub fn read(&self, first: u32, pages: &mut [u8]) {
        let offset = first as usize * self.part.raw_page_size();
        let Some(mut file) = self.file() else {
            let stored = self.bytes.get(offset..).unwrap_or_default();
            let (start, rest) = pages.split_at_mut(stored.len().min(pages.len()));
            start.copy_from_slice(&stored[..start.len()]);
            return rest.fill(0xFF);
        };
        if let Some(block) = file.overwritten.get(&(first / self.part.pages_per_block())) {
            pages.copy_from_slice(&block[offset % self.block_size()..][..pages.len()]);
        } else if file.read_at(offset, pages).is_err() {
            self.unreadable.store(true, Ordering::Relaxed);
        }
    }

    /// Whether a read of the file has failed, so that the guest was given nonsense.
    pub fn was_unreadable(&self) -> bool {
        self.unreadable.load(Ordering::Relaxed)
    }

    pub fn has_file(&self) -> bool {
        self.file.is_some()
    }

    /// Keeps writers off the file for as long as it is open, and readers too if we are `writing`.
    pub fn lock(&self, writing: bool) -> Result<(), Error> {
        let Some(image) = self.file() else { return Ok(()) };
        let alone = writing && image.read_only.is_none();
        hold(&image.file, alone).then_some(()).ok_or_else(|| Error::InUse(image.path.clone()))
    }

    /// The blocks in which the file no longer holds what it did at the start.
    pub fn saved_blocks(&self) -> Vec<u32> {
        self.file().map(|file| file.overwritten.keys().copied().collect()).unwrap_or_default()
    }

    /// Writes a block to the file, in place and in one piece.
    pub fn save(&self, block: u32, contents: &[u8]) -> Result<(), Error> {
        let Some(mut file) = self.file() else { return Ok(()) };
        let outcome = match self.was_unreadable() {
            true => Err(io::Error::other("it could not be read during the run")),
            false => file.replace(block, contents),
        };
        outcome.map_err(Error::file("write", &file.path))
    }
}

impl ImageFile {
    fn open(path: PathBuf) -> Result<(NandPart, Self), Error> {
        let (file, read_only) = match File::options().read(true).write(true).open(&path) {
            Ok(file) => (file, None),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
                ) =>
            {
                (File::open(&path).map_err(Error::file("read", &path))?, Some(error.kind()))
            }
            Err(error) => return Err(Error::file("read", path)(error)),
        };
        let size = file.metadata().map_err(Error::file("read", &path))?.len();
        match NandPart::ALL.into_iter().find(|part| part.image_size() == size) {
            Some(part) => Ok((part, Self { path, file, read_only, overwritten: BTreeMap::new() })),
            None => Err(Error::NandSize { path, size }),
        }
    }

    fn read_at(&mut self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset as u64))?;
        self.file.read_exact(bytes)
    }

    fn replace(&mut self, block: u32, contents: &[u8]) -> io::Result<()> {
        let offset = block as usize * contents.len();
        let mut present = vec![0; contents.len()];
        self.read_at(offset, &mut present)?;
        if present == contents {
            return Ok(());
        }
        if let Some(kind) = self.read_only {
            return Err(kind.into());
        }
        self.overwritten.entry(block).or_insert(present);
        self.file.seek(SeekFrom::Start(offset as u64))?;
        self.file.write_all(contents)
    }
}
