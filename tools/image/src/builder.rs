//! Fills a chip as the loader's own commands would.

use crate::{Error, Input, NandImage, check_file, with_workspace};
use std::ops::Range;
use stepstone_checks::{Delivery, Review, known, pack};
use stepstone_formats::program::loader::LoaderFile;
use stepstone_nand::{self as nand, Block, Chip, Geometry, Method, Writer};
use stepstone_splash as splash;
use stepstone_storage::install::{self, Install, PIECE_SIZE};
use stepstone_storage::loader::{self, NoRoom, Update, Wishes};
use stepstone_storage::partitions::{Area, Table, settings_areas};
use stepstone_storage::settings::{self, Settings};
use stepstone_storage::slots;

/// Fills a chip, by default one in memory. Bad blocks and settings come first, since they decide where and how files go.
#[derive(Clone)]
pub struct Builder<C = NandImage> {
    image: C,
    settings: Box<Settings>,
    settings_changed: bool,
    loader_end: u32,
    /// A file with the full loader, which waits to see what room the kernel leaves.
    loader_file: Option<Vec<u8>>,
}

impl Builder {
    /// Starts from an erased chip and the default settings.
    pub fn new(geometry: Geometry) -> Self {
        Self::on(NandImage::new(geometry))
    }

    /// Saves the settings, if any were changed, and hands over the image. The builder is left with an erased chip.
    pub fn finish(&mut self) -> Result<NandImage, Error> {
        self.place_full_loader()?;
        self.save_settings()?;
        Ok(std::mem::replace(self, Self::new(self.image.geometry())).image)
    }
}

impl<C: Chip> Builder<C> {
    /// Starts from `image`, which is erased, and the default settings.
    pub fn on(image: C) -> Self {
        let mut settings = Box::<Settings>::default();
        settings.reset(image.geometry());
        Self { image, settings, settings_changed: false, loader_end: 0, loader_file: None }
    }

    /// The chip.
    pub fn chip(&mut self) -> &mut C {
        &mut self.image
    }

    /// Marks a block bad, as the maker does.
    pub fn bad_block(&mut self, block: u32) -> Result<&mut Self, Error> {
        let last = self.image.geometry().blocks() - 1;
        if block > last {
            return Err(Error::NoSuchBlock { block, last });
        }
        nand::mark_bad(&mut self.image, Block(block))?;
        Ok(self)
    }

    /// Changes a setting, or removes it if `value` is empty. Without this, no settings are saved.
    pub fn set(&mut self, name: &str, value: &str) -> Result<&mut Self, Error> {
        known::assign(&mut self.settings, name, value, self.image.geometry()).map_err(Error::Value)?;
        self.settings_changed = true;
        Ok(self)
    }

    /// Lays out two slots, with A confirmed.
    pub fn two_slots(&mut self) -> Result<&mut Self, Error> {
        slots::set_layout(&mut self.settings, self.image.geometry())?;
        self.settings_changed = true;
        Ok(self)
    }

    /// Has the board start only what is signed with `key`, and gives the full loader a partition if it has none.
    pub fn trust(&mut self, key: &str) -> Result<&mut Self, Error> {
        if let Some(mtdparts) = crate::with_loader_slots(&self.settings, self.image.geometry())? {
            self.set("mtdparts", &mtdparts)?;
        }
        self.set(stepstone_fit::TRUSTED_KEY, key)
    }

    /// The partitions that the settings give.
    pub fn partitions(&self) -> Result<Table<'_>, Error> {
        Ok(Table::of(&self.settings, self.image.geometry()).map_err(settings::Error::Partitions)?)
    }

    /// Writes any program to the start of the chip. It may outgrow the loader's area if nothing is put in its way.
    /// Of `stepstone-full.bin`, that is the small loader; the rest waits for [`Builder::place_full_loader`].
    pub fn loader(&mut self, program: &[u8]) -> Result<&mut Self, Error> {
        let small = LoaderFile::parse(program).ok().filter(|file| file.full.is_some()).map(|file| file.first);
        self.loader_end = self.write_range(0..self.image.geometry().size(), small.unwrap_or(program))?;
        self.loader_file = small.map(|_| program.to_vec());
        Ok(self)
    }

    /// Writes the full loader, or says why there is no room for it. It comes after the kernel, and
    /// [`Builder::finish`] does it if it has not been done.
    pub fn place_full_loader(&mut self) -> Result<Option<NoRoom>, Error> {
        let Some(bytes) = self.loader_file.take() else { return Ok(None) };
        let table = Table::of(&self.settings, self.image.geometry()).map_err(settings::Error::Partitions)?;
        let order = self.settings.ecc_order()?;
        let update = LoaderFile::parse(&bytes)
            .map_err(loader::Error::File)
            .and_then(|file| Update::plan(&mut self.image, &table, order, file, Wishes::default()));
        let outcome = update.and_then(|update| update.write(&mut self.image, &mut |_| true));
        Ok(outcome.map_err(install::Error::Loader)?.no_room)
    }

    /// How large a kernel may grow by being repacked.
    pub fn kernel_room(&mut self) -> Result<u32, Error> {
        Ok(pack::room(&mut self.image, &self.settings)?)
    }

    /// Looks inside a file that is meant for `partition`, and adds it to `delivery`.
    pub fn check(&mut self, delivery: &mut Delivery, partition: &str, file: &mut Input) -> Result<(), Error> {
        check_file(delivery, &mut self.image, &self.settings, partition, file)
    }

    /// What the files of `delivery` need, and what stands in their way.
    pub fn review(&mut self, delivery: &Delivery) -> Result<Review, Error> {
        Ok(with_workspace(|workspace| delivery.review(&mut self.image, &self.settings, workspace))?)
    }

    /// Takes the settings that `review` has chosen. They steer the writing, even if they are not `to_save`.
    pub fn follow(&mut self, review: &Review, to_save: bool) -> Result<(), Error> {
        self.settings_changed |= to_save && review.changes().next().is_some();
        Ok(review.apply(&mut self.settings)?)
    }

    /// Like [`Builder::install`], for a file system that need not fit in memory.
    pub fn install_file(&mut self, partition: &str, file: &Input) -> Result<(), Error> {
        let (area, order) = (self.free_area(partition)?, self.settings.ecc_order()?);
        let mut pieces = file.pieces(PIECE_SIZE);
        let first = pieces.next().transpose()?.unwrap_or_default();
        let mut install =
            Install::check_area(&mut self.image, area, order, &first, file.length())?.off_board();
        for piece in [Ok(first)].into_iter().chain(pieces) {
            install.write(&mut self.image, &mut self.settings, &piece?, &mut |_| true)?;
        }
        Ok(())
    }

    /// Writes a file as `install` does once it has looked inside, but leaves the slots' state alone.
    pub fn install(&mut self, partition: &str, file: &[u8]) -> Result<&mut Self, Error> {
        let area = self.free_area(partition)?;
        let total = u32::try_from(file.len()).unwrap_or(u32::MAX);
        let mut install =
            Install::check_area(&mut self.image, area, self.settings.ecc_order()?, file, total)?.off_board();
        install.write(&mut self.image, &mut self.settings, file, &mut |_| true)?;
        Ok(self)
    }

    /// Stores a BMP file as the splash. It comes after the kernel, which has the first claim on their partition.
    pub fn splash(&mut self, file: &[u8]) -> Result<&mut Self, Error> {
        let mut work = vec![0; splash::WORK_SIZE];
        let install = splash::Install::check(&mut self.image, &self.settings, file, &mut work);
        install.and_then(|install| install.write(&mut self.image, &mut |_| true)).map_err(Error::Splash)?;
        Ok(self)
    }

    /// Writes bytes to a partition as they are, as `nand write` and the factory do.
    pub fn write(&mut self, partition: &str, bytes: &[u8]) -> Result<&mut Self, Error> {
        let area = self.free_area(partition)?;
        self.write_range(area.range(), bytes)?;
        Ok(self)
    }

    /// Saves the settings, if any were changed. It comes last.
    pub fn save_settings(&mut self) -> Result<(), Error> {
        if self.settings_changed {
            self.require_clear_of_loader("settings", settings_areas(self.image.geometry())[0].start)?;
            settings::save(&mut self.image, &self.settings)?;
        }
        Ok(())
    }

    fn free_area(&self, partition: &str) -> Result<Area, Error> {
        let area = self.partitions()?.find(partition).map_err(install::Error::Partition)?;
        self.require_clear_of_loader(partition, area.start)?;
        Ok(area)
    }

    fn require_clear_of_loader(&self, what: &str, start: u32) -> Result<(), Error> {
        if start < self.loader_end {
            return Err(Error::UnderLoader { end: self.loader_end, what: what.to_owned(), start });
        }
        Ok(())
    }

    fn write_range(&mut self, range: Range<u32>, bytes: &[u8]) -> Result<u32, Error> {
        if bytes.is_empty() {
            return Err(install::Error::Empty.into());
        }
        let method = Method { order: self.settings.ecc_order()?, erase: true, yaffs2: false };
        let length = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        let mut writer = Writer::new(&mut self.image, range, length, method)?;
        writer.write(&mut self.image, bytes, &mut |_| true)?;
        Ok(writer.end())
    }
}
