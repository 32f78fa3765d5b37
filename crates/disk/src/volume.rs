//! A file system of either kind, and its files.

use crate::{Card, Error, Kind, Lister, ext, fat, partitions};
use stepstone_io::sectors;

/// A mounted file system.
pub struct Volume(System<fat::Volume, ext::Volume>);

/// A place in an open file.
pub struct File {
    open: System<fat::File, ext::File>,
    size: u32,
    position: u32,
}

enum System<F, E> {
    Fat(F),
    Ext(E),
}

impl Volume {
    /// Mounts the partition with this number, or with 0 the first that holds a file system of this kind.
    /// A card without a partition table counts as partition 1.
    pub fn mount(card: &Card, number: u16, kind: Kind) -> Result<Self, Error> {
        let table = partitions::read(card)?;
        let listed = table.iter().filter(|partition| number == 0 || partition.number == number);
        let mut failure = None;
        for partition in listed.clone() {
            match Self::mount_at(card, partition.start, kind) {
                Ok(Some(volume)) => return Ok(volume),
                Ok(None) | Err(Error::Card(sectors::Error::PastTheEnd)) => {}
                Err(error) => failure = Some(error),
            }
        }
        match failure {
            Some(error) => Err(error),
            // The whole card comes last, because partitioning can leave an old boot sector around the table.
            None if number <= 1 => Self::mount_at(card, 0, kind)?.ok_or(Error::NoVolume(kind)),
            None if listed.count() == 0 => Err(Error::NoPartition(number)),
            None => Err(Error::NoVolume(kind)),
        }
    }

    fn mount_at(card: &Card, start: u32, kind: Kind) -> Result<Option<Self>, Error> {
        if kind != Kind::Ext
            && let Some(volume) = fat::Volume::mount(card, start)?
        {
            return Ok(Some(Self(System::Fat(volume))));
        }
        Ok(if kind == Kind::Fat { None } else { ext::Volume::mount(card, start)?.map(System::Ext).map(Self) })
    }

    /// Opens the file at `path`, which starts from the top with or without a slash.
    pub fn open(&self, path: &[u8]) -> Result<File, Error> {
        let (open, size) = match &self.0 {
            System::Fat(volume) => volume.open(path).map(|(file, size)| (System::Fat(file), size)),
            System::Ext(volume) => volume.open(path).map(|(file, size)| (System::Ext(file), size)),
        }?;
        Ok(File { open, size, position: 0 })
    }

    /// Lists the directory at `path`, in the card's order.
    pub fn list(&self, path: &[u8], lister: Lister) -> Result<(), Error> {
        match &self.0 {
            System::Fat(volume) => volume.list(path, lister),
            System::Ext(volume) => volume.list(path, lister),
        }
    }
}

impl File {
    /// Its length in bytes.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Bytes not yet read.
    pub fn remaining(&self) -> u32 {
        self.size - self.position
    }

    /// Fills `buffer`, or as much of it as the file has left. Returns how much that was.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let length = buffer.len().min(self.remaining() as usize);
        let mut rest = &mut buffer[..length];
        while !rest.is_empty() {
            let count = match &mut self.open {
                System::Fat(file) => file.read_piece(rest),
                System::Ext(file) => file.read_piece(self.position, rest),
            }?;
            self.position += count as u32;
            rest = &mut rest[count..];
        }
        Ok(length)
    }

    /// Goes to `position`, or to the end if that comes first.
    pub fn seek(&mut self, position: u32) {
        let position = position.min(self.size);
        if let System::Fat(file) = &mut self.open {
            file.seek(self.position, position);
        }
        self.position = position;
    }
}
