//! The contents that a chip starts with. A machine and all its snapshots share them, and they never change.

use crate::chips::image_file::ImageFile;
use crate::{Error, NandImage, NandPart};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) struct Image {
    pub part: NandPart,
    bytes: Vec<u8>,
    file: Option<Mutex<Stored>>,
    unreadable: AtomicBool,
}

struct Stored {
    file: ImageFile,
    /// What saved blocks held at the start, for the snapshots that still need it.
    overwritten: BTreeMap<u32, Vec<u8>>,
}

impl Image {
    pub fn open(image: NandImage) -> Result<Self, Error> {
        let (part, bytes, file) = match image {
            NandImage::Blank(part) => (part, Vec::new(), None),
            NandImage::Bytes(part, bytes) => (part, bytes, None),
            NandImage::File(path) => {
                let (part, file) = Stored::open(path)?;
                (part, Vec::new(), Some(Mutex::new(file)))
            }
        };
        Error::check_fit("the NAND chip", 0, bytes.len() as u64, part.image_size())?;
        Ok(Self { part, bytes, file, unreadable: AtomicBool::new(false) })
    }

    fn file(&self) -> Option<MutexGuard<'_, Stored>> {
        self.file.as_ref().map(|file| file.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn block_size(&self) -> usize {
        self.part.raw_page_size() * self.part.pages_per_block() as usize
    }

    /// Fills `pages`, which lie within one block, from page `first` on.
    pub fn read(&self, first: u32, pages: &mut [u8]) {
        let offset = first as usize * self.part.raw_page_size();
        let Some(stored) = self.file() else {
            let given = self.bytes.get(offset..).unwrap_or_default();
            let (start, rest) = pages.split_at_mut(given.len().min(pages.len()));
            start.copy_from_slice(&given[..start.len()]);
            return rest.fill(0xFF);
        };
        if let Some(block) = stored.overwritten.get(&(first / self.part.pages_per_block())) {
            pages.copy_from_slice(&block[offset % self.block_size()..][..pages.len()]);
        } else if stored.file.read_at(offset, pages).is_err() {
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
        self.file().map_or(Ok(()), |stored| stored.file.lock(writing))
    }

    /// The blocks in which the file no longer holds what it did at the start.
    pub fn saved_blocks(&self) -> Vec<u32> {
        self.file().map(|stored| stored.overwritten.keys().copied().collect()).unwrap_or_default()
    }

    /// Writes a block to the file, in place and in one piece.
    pub fn save(&self, block: u32, contents: &[u8]) -> Result<(), Error> {
        let Some(mut stored) = self.file() else { return Ok(()) };
        if self.was_unreadable() {
            let cause = io::Error::other("it could not be read during the run");
            return Err(Error::file("write", &stored.file.path)(cause));
        }
        let offset = block as usize * contents.len();
        let mut present = vec![0; contents.len()];
        stored.file.read_at(offset, &mut present)?;
        if present == contents {
            return Ok(());
        }
        stored.overwritten.entry(block).or_insert(present);
        stored.file.write_at(offset, contents)
    }
}

impl Stored {
    /// The file's size picks the chip.
    fn open(path: PathBuf) -> Result<(NandPart, Self), Error> {
        let file = ImageFile::open(path)?;
        let size = file.size()?;
        let Some(part) = NandPart::ALL.into_iter().find(|part| part.image_size() == size) else {
            let sizes = NandPart::ALL.map(|part| format!("{} for the {part}", part.image_size())).join(", ");
            return Err(Error::NandSize { path: file.path, size, sizes });
        };
        Ok((part, Self { file, overwritten: BTreeMap::new() }))
    }
}
