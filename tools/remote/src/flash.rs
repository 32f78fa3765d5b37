//! Installing files in partitions.

use crate::shell::quote;
use crate::transfer::{FILE, FILE_LIMIT, Share};
use crate::{Error, Link};
use std::borrow::Cow;
use stepstone_formats::program::loader::LoaderFile;
use stepstone_image::{NandImage, pack_kernel};
use stepstone_io::text::Shown;
use stepstone_nand::Geometry;
use stepstone_nand::ecc::Order;
use stepstone_storage::install::{Install, NOR, PIECE_SIZE};
use stepstone_storage::loader::{self, Update, Wishes};
use stepstone_storage::partitions::{Role, Table, default_mtdparts};

/// A file that fits the board's RAM is all there before anything is erased; a larger one goes in such pieces.
const PIECE: usize = FILE_LIMIT / PIECE_SIZE * PIECE_SIZE;

struct Job<'a> {
    partition: &'a str,
    /// `None` for NOR.
    role: Option<Role>,
    bytes: Cow<'a, [u8]>,
}

impl Link<'_> {
    /// Installs and verifies each file in its partition, after checking them all.
    ///
    /// A board that was found in supervivi also gets the loader in NAND, since the factory's could not boot
    /// what this installs.
    pub fn flash(&mut self, files: &[(&str, &[u8])]) -> Result<(), Error> {
        let geometry = self.geometry()?;
        let mtdparts = self.command("echo $mtdparts")?;
        let mtdparts = if mtdparts.is_empty() { default_mtdparts(geometry) } else { &mtdparts };
        let check = |&(partition, file)| {
            prepare(partition, file, mtdparts, geometry)
                .map_err(|reason| Error::Unsuitable(format!("nothing was changed: {partition}: {reason}")))
        };
        let mut jobs = files.iter().map(check).collect::<Result<Vec<_>, _>>()?;
        if let Some(loader) = self.visiting
            && jobs.iter().all(|job| !matches!(job.role, None | Some(Role::Loader)))
        {
            jobs.insert(0, check(&("loader", loader))?);
        }
        jobs.iter().try_for_each(|job| self.install(job))
    }

    /// Runs `bootcmd`, and leaves the board to itself.
    pub fn boot(mut self) -> Result<(), Error> {
        self.type_line("boot")
    }

    fn install(&mut self, Job { partition, bytes, .. }: &Job) -> Result<(), Error> {
        let (step, total) = (&format!("Sending {partition}"), bytes.len());
        let mut answer = String::new();
        for (before, piece) in (0..).step_by(PIECE).zip(bytes.chunks(PIECE)) {
            self.upload(FILE, piece, Share { step, before, total })?;
            let how = if before == 0 { format!("{total:x}") } else { "more".into() };
            let command = format!("install {} {how}", quote(partition));
            self.type_line(&command)?;
            answer = self.answer(&command, true)?;
        }
        self.note(format!("{partition}: {answer}"));
        Ok(())
    }
}

/// Makes the checks that the board will make, so that a mistake shows before minutes of sending.
fn prepare<'a>(
    partition: &'a str,
    file: &'a [u8],
    mtdparts: &str,
    geometry: Geometry,
) -> Result<Job<'a>, Box<dyn std::error::Error>> {
    if partition == NOR {
        LoaderFile::parse(file).map_err(|error| Shown(loader::Error::File(error)))?;
        return Ok(Job { partition, role: None, bytes: file.into() });
    }
    let area = Table::parse(mtdparts, geometry).and_then(|table| table.find(partition)).map_err(Shown)?;
    if area.role == Role::Loader {
        let (chip, table) = (&mut NandImage::new(geometry), Table::parse(mtdparts, geometry).map_err(Shown)?);
        let checked = LoaderFile::parse(file).map_err(loader::Error::File);
        checked
            .and_then(|file| Update::plan(chip, &table, Order::Soft, file, Wishes::default()))
            .map_err(Shown)?;
        return Ok(Job { partition, role: Some(area.role), bytes: file.into() });
    }
    let bytes = if area.role == Role::Kernel { Cow::from(pack_kernel(file)?) } else { file.into() };
    let (first, total) = (&bytes[..bytes.len().min(PIECE)], u32::try_from(bytes.len()).unwrap_or(u32::MAX));
    Install::check_area(&mut NandImage::new(geometry), area, Order::Soft, first, total).map_err(Shown)?;
    Ok(Job { partition, role: Some(area.role), bytes })
}
