//! A whole chip in a file, of which only one block is in memory at a time.

use crate::{Error, NandImage, geometry_of_file};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use stepstone_nand::{self as nand, Block, Chip, Geometry, Page, PageBuffer};

/// A NAND image file that is read and written in place.
#[derive(Debug)]
pub struct ImageFile<'a> {
    file: &'a File,
    /// It holds the `current` block, and is erased elsewhere.
    window: NandImage,
    current: Block,
    is_changed: bool,
    /// The blocks that the file has; the others count as erased.
    stored: Vec<bool>,
    /// A chip has no way to tell of this, so it waits for [`ImageFile::finish`].
    failure: Option<io::Error>,
}

impl<'a> ImageFile<'a> {
    /// An erased chip, in an empty file.
    pub fn create(geometry: Geometry, file: &'a File) -> Self {
        let stored = vec![false; geometry.blocks() as usize];
        Self {
            file,
            window: NandImage::new(geometry),
            current: Block(0),
            is_changed: false,
            stored,
            failure: None,
        }
    }

    /// An image file, whose size tells the chip.
    pub fn open(file: &'a File) -> Result<Self, Error> {
        let mut image = Self::create(geometry_of_file(file.metadata()?.len())?, file);
        image.stored.fill(true);
        image.load()?;
        Ok(image)
    }

    /// Why the file could not be read or written, if that has happened.
    pub fn failure(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Writes all that the file still lacks.
    pub fn finish(&mut self) -> io::Result<()> {
        self.failure()?;
        self.store()?;
        for block in (0..).zip(&self.stored).filter(|(_, stored)| !**stored).map(|(block, _)| Block(block)) {
            self.seek(block)?.write_all(self.window.erased_block())?;
        }
        Ok(())
    }

    fn seek(&self, block: Block) -> io::Result<&'a File> {
        let mut file = self.file;
        file.seek(SeekFrom::Start(u64::from(block.0) * self.window.erased_block().len() as u64))?;
        Ok(file)
    }

    fn load(&mut self) -> io::Result<()> {
        if self.stored[self.current.0 as usize] {
            self.seek(self.current)?.read_exact(self.window.block_mut(self.current))?;
        }
        Ok(())
    }

    fn store(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_changed) {
            self.seek(self.current)?.write_all(self.window.block_mut(self.current))?;
            self.stored[self.current.0 as usize] = true;
        }
        Ok(())
    }

    /// The window, once it holds the block of `page`.
    fn at(&mut self, page: Page) -> Result<&mut NandImage, nand::Error> {
        let block = Block(page.0 / self.geometry().pages_per_block());
        if block != self.current {
            let stored = self.store();
            self.window.erase(std::mem::replace(&mut self.current, block))?;
            self.failure = self.failure.take().or(stored.and_then(|()| self.load()).err());
        }
        if self.failure.is_some() { Err(nand::Error::NeverReady) } else { Ok(&mut self.window) }
    }
}

impl Chip for ImageFile<'_> {
    fn geometry(&self) -> Geometry {
        self.window.geometry()
    }

    fn start_read(&mut self, page: Page) -> Result<(), nand::Error> {
        self.at(page)?.start_read(page)
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), nand::Error> {
        self.window.finish_read(buffer)
    }

    fn read_marker(&mut self, page: Page) -> Result<u8, nand::Error> {
        self.at(page)?.read_marker(page)
    }

    fn program(&mut self, page: Page, buffer: &PageBuffer) -> Result<(), nand::Error> {
        self.at(page)?.program(page, buffer)?;
        self.is_changed = true;
        Ok(())
    }

    fn erase(&mut self, block: Block) -> Result<(), nand::Error> {
        self.at(self.geometry().first_page(block))?.erase(block)?;
        (self.stored[block.0 as usize], self.is_changed) = (false, false);
        Ok(())
    }
}
