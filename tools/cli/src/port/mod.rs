//! The commands that talk to a board over a serial port.

mod cable;
mod display;
mod terminal;

pub use terminal::{Console, exec};

use crate::files::{open, replace};
use crate::question::agrees;
use crate::{LOADER, arguments, program};
use anyhow::{Context, Result, ensure};
use cable::{Cable, Tuning};
use std::path::PathBuf;
use stepstone_image::{Input, LARGEST_FILE, NandImage};
use stepstone_remote::Order;
use stepstone_storage::install::{NOR, program::PROGRAM};

/// Install files on a board, or take over a factory board
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  stepstone flash --port /dev/ttyUSB0 loader                  the loader that this program carries
  stepstone flash --port /dev/ttyUSB0 kernel zImage
  stepstone flash --port /dev/ttyUSB0 kernel Image root rootfs.ubi --boot
  stepstone flash --port /dev/ttyUSB0 --set bootdelay=2

On a factory board, set switch S2 to NOR. The loader is then installed too, and NOR is left as it is.")]
pub struct Flash {
    #[command(flatten)]
    cable: Cable,
    #[command(flatten)]
    tuning: Tuning,
    /// Pairs of a partition (loader, kernel, root, splash, nor, or any in mtdparts) and its file; or `program` and FILE[@ADDRESS]
    #[arg(value_name = "PARTITION FILE", required_unless_present_any = ["set", "trust"])]
    pairs: Vec<PathBuf>,
    /// Save a setting first; an empty value removes it. Otherwise nand_ecc, machid and bootargs follow from the files
    #[arg(long, value_name = "NAME=VALUE", value_parser = arguments::setting)]
    set: Vec<(String, String)>,
    /// Afterwards, have the board start only FIT images that are signed with this certificate's key
    #[arg(long, value_name = "CERTIFICATE")]
    trust: Option<PathBuf>,
    /// Say yes to every question, such as whether to install files that may not boot
    #[arg(long, short)]
    force: bool,
    /// Boot the board afterwards
    #[arg(long)]
    boot: bool,
}

impl Flash {
    pub fn run(&self) -> Result<()> {
        let files = self.files()?;
        let mut set = self.set.clone();
        let key = arguments::take_key(&mut set, self.trust.as_deref())?;
        self.cable.drive(&self.tuning, |mut link| {
            let mut was_refused = false;
            let mut ask = |question: &str| {
                let (reasons, question) = question.rsplit_once('\n').unwrap_or(("", question));
                reasons.lines().for_each(|reason| eprintln!("{reason}"));
                was_refused = !self.force && !agrees(question);
                !was_refused
            };
            let outcome = link.deliver(Order { files, set, key }, &mut ask);
            ensure!(!was_refused, "stopped at a question that got no yes; --force says yes to all");
            outcome?;
            if link.came_through_old_loader() {
                eprintln!("Set switch S2 to NAND, and the board starts Stepstone from now on");
            }
            if self.boot {
                link.boot()?;
            }
            Ok(())
        })
    }

    /// Each partition's name with its file. `loader` or `nor` may go without one, which makes the words' count odd.
    fn files(&self) -> Result<Vec<(&str, Input)>> {
        const USAGE: &str = "give a partition and its file, as in: stepstone flash --port PORT kernel zImage";
        let takes_ours = |&at: &usize| matches!(self.pairs[at].to_str(), Some("loader" | NOR));
        let alone = match self.pairs.len() % 2 {
            0 => None,
            _ => Some((0..self.pairs.len()).step_by(2).rfind(takes_ours).context(USAGE)?),
        };
        let (mut words, mut files) = (self.pairs.iter().enumerate(), Vec::new());
        while let Some((at, partition)) = words.next() {
            let partition = partition.to_str().context("a partition's name must be UTF-8")?;
            files.push(match if alone == Some(at) { None } else { words.next() } {
                Some((_, path)) if partition == PROGRAM => ("kernel", Input::of(&program::as_kernel(path)?)?),
                Some((_, path)) => (partition, open(partition, path, LARGEST_FILE)?),
                None => (partition, Input::of(LOADER)?),
            });
        }
        Ok(files)
    }
}

/// Copy a board's whole NAND chip, spare bytes included, to an image file
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  stepstone backup --port /dev/ttyUSB0 factory.img && stepstone run --nand factory.img

It changes nothing on the board. On a factory board, set switch S2 to NOR.")]
pub struct Backup {
    #[command(flatten)]
    cable: Cable,
    #[command(flatten)]
    tuning: Tuning,
    /// The image file to write
    file: PathBuf,
    /// Replace the file if it exists
    #[arg(long, short)]
    force: bool,
}

impl Backup {
    pub fn run(&self) -> Result<()> {
        let name = self.file.display();
        ensure!(self.force || !self.file.exists(), "{name} exists; give --force to replace it");
        // The file comes first: better to learn that it cannot be written now than after an hour of reading.
        replace(&self.file, |file| {
            self.cable.drive(&self.tuning, |mut link| Ok(link.backup()?))?.write_to(&mut *file)?;
            // The board's own copy is likely to be overwritten next.
            Ok(file.sync_all()?)
        })?;
        eprintln!("Saved {name}");
        Ok(())
    }
}

/// Replace all of a board's NAND chip with an image file, stepping round the chip's bad blocks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stepstone restore --port /dev/ttyUSB0 factory.img")]
pub struct Restore {
    #[command(flatten)]
    cable: Cable,
    #[command(flatten)]
    tuning: Tuning,
    /// An image from `stepstone backup` or `stepstone image`
    file: PathBuf,
}

impl Restore {
    pub fn run(&self) -> Result<()> {
        let image =
            NandImage::open(&self.file).with_context(|| format!("cannot use {}", self.file.display()))?;
        self.cable.drive(&self.tuning, |mut link| Ok(link.restore(&image)?))?;
        eprintln!("Restored and verified; set switch S2 to NAND and reset the board");
        Ok(())
    }
}
