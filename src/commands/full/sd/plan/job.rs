//! An install file, and the card that holds the files which it names.

use crate::board::{Board, console};
use crate::commands::Failure;
use crate::commands::full::incoming::{self, Origin};
use crate::commands::full::sd::files::Stored;
use crate::error::Text;
use crate::{errors, println};
use alloc::string::String;
use stepstone_checks::known;
use stepstone_disk::plan::Plan;
use stepstone_disk::{self as disk, Volume};
use stepstone_formats::image::uimage::{HEADER_SIZE, Header};
use stepstone_formats::load::Span;
use stepstone_formats::program;
use stepstone_nand::Geometry;
use stepstone_storage::loader;
use stepstone_storage::settings::Settings;

errors! {
    enum Error {
        Missing(path: Text) => "no such file on the card: {}",
        Doubt => "nothing was written; to install this all the same, add the line force = yes",
    }
}

pub struct Job<'a> {
    pub volume: &'a Volume,
    /// Where the install file is.
    pub path: &'a str,
    pub plan: &'a Plan,
    /// Whether someone is there to answer questions.
    pub attended: bool,
}

/// Where a kernel and its companions are in RAM, one after the other.
pub struct KernelInRam {
    pub kernel: Span,
    pub initrd: Option<Span>,
    pub tree: Option<Span>,
    /// The first free address after them.
    pub end: u32,
}

impl Job<'_> {
    /// The file `name`, whose path starts from the install file's directory unless it starts with a slash.
    pub fn file(&self, name: &str) -> Result<Stored<'_>, Failure> {
        let is_slash = |byte| matches!(byte, b'/' | b'\\');
        let slash =
            self.path.bytes().rposition(is_slash).filter(|_| !name.bytes().next().is_some_and(is_slash));
        let path = String::from(self.path.get(..slash.map_or(0, |slash| slash + 1)).unwrap_or("")) + name;
        match self.volume.open(path.as_bytes()) {
            Err(disk::Error::NotFound) => Err(Error::Missing(path.as_str().into()).into()),
            _ => Ok(Stored::new(self.volume, &path)),
        }
    }

    /// Reads the file `name` to `address`.
    pub fn load(&self, board: &mut Board, name: &str, address: u32) -> Result<Span, Failure> {
        let mut place = Span::default();
        self.file(name)?.open(board, &mut |board, file| {
            place = incoming::receive(board, file, address, address)?;
            Ok(())
        })?;
        Ok(place)
    }

    /// Reads the kernel and its companions to `start`. A flat program gets the header that makes it pass for a kernel.
    pub fn load_kernel(&self, board: &mut Board, start: u32) -> Result<Option<KernelInRam>, Failure> {
        let mut end = start;
        let mut load = |board: &mut Board, what: &str, name: &Option<String>, gap: u32| {
            let Some(name) = name else { return Ok(None) };
            println!("Reading {}: {}", what, name.as_str());
            let place = self.load(board, name, end + gap)?;
            end = place.end.next_multiple_of(HEADER_SIZE as u32);
            Ok::<_, Failure>(Some(place))
        };
        let mut kernel = load(board, "kernel", &self.plan.kernel, 0)?;
        if let Some(code) = load(board, "program", &self.plan.program, HEADER_SIZE as u32)? {
            let address = self.plan.address.unwrap_or(board.ram.free().start);
            let header = Header::for_program(board.ram.get(code.start, code.len())?, address);
            board.ram.get_mut(start, HEADER_SIZE as u32)?.copy_from_slice(&header.to_bytes());
            kernel = Some(Span::new(start, code.end - start));
        }
        let (initrd, tree) =
            (load(board, "initrd", &self.plan.initrd, 0)?, load(board, "dtb", &self.plan.device_tree, 0)?);
        Ok(kernel.map(|kernel| KernelInRam { kernel, initrd, tree, end }))
    }

    /// Whether `failure` says that a loader is not on the card, or is not Stepstone.
    pub fn is_missing_or_foreign(failure: &Failure) -> bool {
        matches!(failure.get(), Some(Error::Missing(_)))
            || matches!(failure.get(), Some(loader::Error::File(program::Error::NotAnImage)))
    }

    /// Puts the install file's settings into `settings`.
    pub fn assign(&self, settings: &mut Settings, geometry: Geometry) -> Result<(), Failure> {
        Ok(self
            .plan
            .settings
            .iter()
            .try_for_each(|(name, value)| known::assign(settings, name, value, geometry))?)
    }

    /// Goes on despite a doubt that has just been shown, if the install file or someone at the prompt says so.
    pub fn despite_doubt(&self) -> Result<(), Failure> {
        match (self.plan.force, self.attended) {
            (true, _) => Ok(()),
            (false, true) => Ok(console::confirm("Install it all the same?")?),
            (false, false) => Err(Error::Doubt.into()),
        }
    }
}
