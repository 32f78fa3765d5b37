//! Installing a whole image from `stepstone image`, in place of all that the flash holds.
//!
//! In each part of the chip, the image's blocks go in their order to the board's good blocks, spare bytes and all.
//! Only the board's trusted key outlasts it, unless the install file itself names that setting.

use super::job::Job;
use crate::board::Board;
use crate::board::console::{self, Progress};
use crate::commands::Failure;
use crate::commands::full::{checks, trust};
use crate::commands::watch::watched;
use crate::{errors, println};
use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use stepstone_checks::{kernel, layout, stored};
use stepstone_disk::{self as disk, File};
use stepstone_fit::TRUSTED_KEY;
use stepstone_nand::{self as nand, Block, Chip, Geometry, Page, PageBuffer, Writer};
use stepstone_storage::partitions::{Role, Table};
use stepstone_storage::settings::{self, Settings};

errors! {
    enum Error {
        OtherChip(mib: u32) => "the image is not for this chip of {} MiB: see stepstone image --chip",
        NoLoader => "the file is no image of a board: it has no loader, or its blocks look marked as bad",
    }
}

pub fn install(board: &mut Board, job: &Job, name: &str) -> Result<(), Failure> {
    println!("Reading image: {}", name);
    let image = &mut ImageFile::new(job.file(name)?.file()?, board.flash.chip()?.geometry())?;
    let outcome = check_and_write(board, job, image);
    image.failure.map_or(outcome, |error| Err(error.into()))
}

fn check_and_write(board: &mut Board, job: &Job, image: &mut ImageFile) -> Result<(), Failure> {
    let (mut settings, geometry) = (Box::<Settings>::default(), image.geometry);
    let has_settings = settings::load(image, &mut settings).current.is_some();
    let key = board.settings.get(TRUSTED_KEY);
    let is_to_save = has_settings || key.is_some() || !job.plan.settings.is_empty();
    if let Some(key) = key {
        settings.set(TRUSTED_KEY, key)?;
    }
    job.assign(&mut settings, geometry)?;
    let (table, order) = (Table::of(&settings, geometry)?, settings.ecc_order()?);
    if settings.get(TRUSTED_KEY).is_some() {
        trust::check_layout(&table)?;
    }
    let parts = layout::parts(image, &table, is_to_save);
    let used = image.used_blocks()?;

    let mut copies = Vec::new();
    for (range, role) in parts {
        let mut blocks: Vec<_> =
            nand::blocks(image, range.clone()).filter(|block| used[block.0 as usize].is_some()).collect();
        // Empty blocks at the end need no room. Settings are saved afresh, since each copy has its own place.
        while blocks
            .pop_if(|block| role == Role::Settings && is_to_save || used[block.0 as usize] == Some(false))
            .is_some()
        {}
        let writer = Writer::for_raw_blocks(board.flash.chip()?, range.clone(), blocks.len() as u32, order)?;
        copies.push((range, role, blocks, writer));
    }
    if has_doubt(board, image, &settings, &table)? {
        job.despite_doubt()?;
    }
    if let Some(error) = image.failure {
        return Err(error.into());
    } else if job.attended {
        console::confirm("This replaces the loader and all else in flash; keep the power on. Go on?")?;
    }

    println!("Installing the image");
    let (old, chip) = (Table::of(&board.settings, geometry), board.flash.chip()?);
    // Until the new kernels come, which is after their roots and the settings, there is none to start.
    for partition in
        old.iter().chain([&table]).flat_map(Table::partitions).filter(|it| it.area.role == Role::Kernel)
    {
        watched(|watcher| nand::erase(chip, partition.area.range(), watcher))?;
    }
    for (range, role, blocks, mut writer) in copies {
        let mut progress = Progress::new("Writing", blocks.len() as u32);
        for (done, block) in (0..).zip(blocks) {
            // The board cannot start from NAND until its loader is whole, so Ctrl-C does not stop that.
            progress
                .update(done)
                .or_else(|stopped| if role == Role::Loader { Ok(()) } else { Err(stopped) })?;
            writer.write(chip, image.block(block)?, &mut |_| true)?;
        }
        watched(|watcher| nand::erase(chip, writer.end()..range.end, watcher))?;
        if role == Role::Settings && is_to_save {
            settings::save(chip, &settings)?;
        }
    }
    board.settings.clone_from(&settings);
    Ok(())
}

/// Looks at each system in the image as a boot would, and shows what stands in its way.
fn has_doubt(
    board: &mut Board,
    image: &mut ImageFile,
    settings: &Settings,
    table: &Table,
) -> Result<bool, Failure> {
    let start = board.ram.free().start;
    let workspace = &mut checks::workspace_from(&mut board.ram, start)?;
    let mut has_doubt = false;
    for area in
        table.partitions().iter().map(|partition| partition.area).filter(|area| area.role == Role::Kernel)
    {
        let first = nand::first_good(image, area.range())?.map(|block| image.geometry.first_page(block));
        if first.map_or(Ok(true), |page| nand::is_erased(image, page))? {
            continue;
        }
        let kernel =
            stored::examine(image, area, settings::chosen::bootargs(settings, area.slot), workspace)?;
        // Examining it has left the file at the start of the workspace.
        kernel::check_signature(&workspace.room[..kernel.length], settings)?;
        for doubt in stored::review(image, settings, &kernel, area.slot)?.doubts() {
            println!("{}{}", doubt.prefix(), doubt);
            has_doubt = true;
        }
    }
    Ok(has_doubt)
}

/// The image as a chip that can only be read. The file has each page, followed by its spare bytes.
struct ImageFile {
    file: File,
    geometry: Geometry,
    /// A card is slow to start a transfer, so a whole block is read at a time.
    cache: Vec<u8>,
    cached: Option<Block>,
    asked: Page,
    /// Why a read failed, which a chip's errors cannot say.
    failure: Option<disk::Error>,
}

impl ImageFile {
    fn new(file: File, geometry: Geometry) -> Result<Self, Error> {
        let block = (geometry.page_size() + geometry.spare_size()) as u32 * geometry.pages_per_block();
        if file.size() != block * geometry.blocks() {
            return Err(Error::OtherChip(geometry.size() >> 20));
        }
        Ok(Self {
            file,
            geometry,
            cache: vec![0; block as usize],
            cached: None,
            asked: Page(0),
            failure: None,
        })
    }

    /// Reads all of it, and says for each block that is not marked bad whether it holds anything.
    fn used_blocks(&mut self) -> Result<Vec<Option<bool>>, Failure> {
        let (mut used, mut progress) = (Vec::new(), Progress::new("Reading", self.geometry.blocks()));
        for block in (0..self.geometry.blocks()).map(Block) {
            progress.update(block.0)?;
            let holds_something = self.block(block)?.iter().any(|&byte| byte != 0xFF);
            used.push((!self.is_bad(block)?).then_some(holds_something));
        }
        let marked = used.iter().filter(|block| block.is_none()).count() as u32;
        if used[0] == Some(true) && layout::could_be_a_chip(self.geometry, marked) {
            Ok(used)
        } else {
            Err(Error::NoLoader.into())
        }
    }

    fn block(&mut self, block: Block) -> Result<&[u8], nand::Error> {
        if self.cached.take() != Some(block) {
            self.file.seek(block.0 * self.cache.len() as u32);
            let outcome = self.file.read(&mut self.cache);
            outcome.inspect_err(|error| self.failure = Some(*error)).map_err(|_| nand::Error::NeverReady)?;
        }
        self.cached = Some(block);
        Ok(&self.cache)
    }

    /// A page's data and its spare bytes.
    fn page(&mut self, page: Page) -> Result<(&[u8], &[u8]), nand::Error> {
        let geometry = self.geometry;
        let (length, index) =
            (geometry.page_size() + geometry.spare_size(), page.0 % geometry.pages_per_block());
        let block = self.block(Block(page.0 / geometry.pages_per_block()))?;
        Ok(block[index as usize * length..][..length].split_at(geometry.page_size()))
    }
}

impl Chip for ImageFile {
    fn geometry(&self) -> Geometry {
        self.geometry
    }

    fn start_read(&mut self, page: Page) -> Result<(), nand::Error> {
        self.asked = page;
        Ok(())
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), nand::Error> {
        let geometry = self.geometry;
        let (data, spare) = self.page(self.asked)?;
        buffer.data_mut(geometry).copy_from_slice(data);
        buffer.spare_mut(geometry).copy_from_slice(spare);
        Ok(())
    }

    fn read_marker(&mut self, page: Page) -> Result<u8, nand::Error> {
        let offset = self.geometry.marker_offset();
        Ok(self.page(page)?.1[offset])
    }

    fn program(&mut self, _: Page, _: &PageBuffer) -> Result<(), nand::Error> {
        Err(nand::Error::WriteProtected)
    }

    fn erase(&mut self, _: Block) -> Result<(), nand::Error> {
        Err(nand::Error::WriteProtected)
    }
}
