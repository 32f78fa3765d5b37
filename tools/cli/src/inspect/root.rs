//! Root file system images, walked as an install would walk them on each chip.

use super::{Problems, list};
use anyhow::Result;
use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_checks::root::{self, Error, Fault, Room, Walk};
use stepstone_formats::image::FileSystem;
use stepstone_image::{CHIPS, Input};
use stepstone_io::text::Shown;
use stepstone_nand::Geometry;
use stepstone_storage::install::PIECE_SIZE;
use stepstone_storage::partitions::{Table, default_mtdparts};

#[derive(Serialize)]
pub struct Root {
    format: &'static str,
    size: u32,
    /// The chips whose default root partition takes it.
    chips: Vec<&'static str>,
    volume: Option<String>,
    header_offset: Option<u32>,
}

impl Root {
    pub fn examine(file: &Input, problems: &mut Problems) -> Result<Self> {
        let mut pieces = file.pieces(PIECE_SIZE);
        let first = pieces.next().transpose()?.unwrap_or_default();
        let system = FileSystem::of(&first);
        let mut walks = CHIPS.map(|(_, geometry)| Walk::new(&first, file.length(), room(geometry)));
        for piece in pieces {
            let piece = piece?;
            walks = walks.map(|walk| walk.and_then(|mut walk| walk.feed(&piece).map(|()| walk)));
        }
        let outcomes = walks.map(|walk| walk?.root());
        let sound = outcomes.iter().find_map(|outcome| outcome.as_ref().ok());
        match sound {
            Some(root) => problems.extend(root.doubt.map(|doubt| Shown(doubt).to_string())),
            None => problems.extend(most_telling(&outcomes).map(|error| Shown(error).to_string())),
        }
        let volume = sound.and_then(|root| root.volume.as_ref());
        Ok(Self {
            format: system.name(),
            size: file.length(),
            chips: CHIPS
                .iter()
                .zip(&outcomes)
                .filter(|(_, outcome)| outcome.is_ok())
                .map(|((name, _), _)| *name)
                .collect(),
            volume: volume.map(|volume| volume.name.to_string()),
            header_offset: volume.map(|volume| volume.header_offset),
        })
    }
}

/// The root partition of a new chip.
fn room(geometry: Geometry) -> Room {
    let table = Table::parse(default_mtdparts(geometry), geometry);
    let root = table.and_then(|table| table.find("root")).expect("the default layout has a root");
    Room::flawless(geometry, root.size())
}

/// What the largest chip that it was made for says.
fn most_telling(outcomes: &[Result<root::Root, Error>]) -> Option<Error> {
    let errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().copied());
    errors.max_by_key(|error| !matches!(error, Error::Image(_, Fault::OtherGeometry(_))))
}

impl Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} image, {} bytes", self.format, self.size)?;
        if let Some((volume, offset)) = self.volume.as_ref().zip(self.header_offset) {
            write!(f, ", volume {volume}, header offset {offset}")?;
        }
        write!(f, "\nSuits these chips: {}", list(&self.chips))
    }
}
