//! FAT16 and FAT32.
//!
//! A file's cluster chain is walked to its end before the file opens, and neighbouring clusters are fetched in one
//! transfer, straight to where the bytes are wanted.

mod directory;
mod layout;

use crate::{Card, Error};
use alloc::boxed::Box;
use layout::{FIRST_CLUSTER, Layout};
use stepstone_io::sectors::SECTOR;

/// FAT32's entries have 28 bits.
const FAT32_MASK: u32 = 0x0fff_ffff;
/// The eight highest values of an entry end a chain.
const END_MARKS: u32 = 7;
/// FAT allows a directory 65,536 entries.
const MAX_DIRECTORY_LEN: u32 = 2 << 20;

/// A mounted volume. Each open file has a copy of its own.
#[derive(Clone)]
pub struct Volume {
    card: Card,
    layout: Layout,
    cache: Box<[[u8; SECTOR]; 1]>,
    cached: Option<u32>,
}

/// A place in an open file, whose cluster chain is known to be sound.
pub struct File {
    volume: Volume,
    /// The file's first cluster and the one being read. FAT16's root directory has none: it is one run of sectors.
    first: Option<u32>,
    cluster: Option<u32>,
    /// Bytes from the start of that cluster or run.
    offset: u32,
}

impl File {
    /// Reads part of one sector through the cache, or as many whole sectors as lie side by side.
    /// The file must have as many bytes left as `buffer` takes.
    pub fn read_piece(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let Self { volume, cluster, offset, .. } = self;
        let cluster_len = volume.cluster_len();
        let mut sector = volume.layout.root;
        if let Some(cluster) = cluster {
            while *offset >= cluster_len {
                *cluster = volume.next_cluster(*cluster)?.ok_or(Error::BrokenChain)?;
                *offset -= cluster_len;
            }
            sector = volume.layout.data + ((*cluster - FIRST_CLUSTER) << volume.layout.cluster_shift);
        }
        sector += *offset / SECTOR as u32;

        let skip = *offset as usize % SECTOR;
        if skip != 0 || buffer.len() < SECTOR {
            let length = buffer.len().min(SECTOR - skip);
            buffer[..length].copy_from_slice(&volume.sector(sector)?[skip..][..length]);
            *offset += length as u32;
            return Ok(length);
        }

        let (sectors, _) = buffer.as_chunks_mut();
        let mut length = (sectors.len() * SECTOR) as u32;
        *offset += length;
        if let Some(cluster) = cluster {
            while *offset > cluster_len && volume.next_cluster(*cluster)? == Some(*cluster + 1) {
                *cluster += 1;
                *offset -= cluster_len;
            }
            let beyond_run = offset.saturating_sub(cluster_len);
            length -= beyond_run;
            *offset -= beyond_run;
        }
        volume.card.read(sector, &mut sectors[..length as usize / SECTOR])?;
        Ok(length as usize)
    }

    /// Moves between two positions. The next read follows the chain there.
    pub fn seek(&mut self, from: u32, to: u32) {
        match to.checked_sub(from) {
            Some(distance) => self.offset += distance,
            None => (self.cluster, self.offset) = (self.first, to),
        }
    }
}

impl Volume {
    /// The volume that starts in this sector, if there is one.
    pub fn mount(card: &Card, start: u32) -> Result<Option<Self>, Error> {
        let volume =
            |layout| Self { card: card.clone(), layout, cache: Box::new([[0; SECTOR]]), cached: None };
        Ok(Layout::read(card, start)?.map(volume))
    }

    fn is_fat32(&self) -> bool {
        self.layout.root_cluster.is_some()
    }

    /// Opens the `size` bytes that start in cluster `first`.
    fn open_chain(&self, first: u32, size: u32) -> Result<File, Error> {
        let mut file = self.file(Some(first));
        if size != 0 && file.volume.chain_len(first)? < size { Err(Error::BrokenChain) } else { Ok(file) }
    }

    /// Opens the directory that starts in cluster `first`, and gives its length. 0 stands for the root, as it does
    /// in `..` entries.
    fn open_directory_chain(&self, first: u32) -> Result<(File, u32), Error> {
        let mut file = self.file(if first == 0 { self.layout.root_cluster } else { Some(first) });
        let length = match file.first {
            Some(first) => file.volume.chain_len(first)?.min(MAX_DIRECTORY_LEN),
            None => (self.layout.data - self.layout.root) * SECTOR as u32,
        };
        Ok((file, length))
    }

    fn file(&self, first: Option<u32>) -> File {
        File { volume: self.clone(), first, cluster: first, offset: 0 }
    }

    /// The bytes that a chain can hold. A circle is found by Brent's method: remember
    /// the cluster at each power of two steps, and see whether it comes round again.
    fn chain_len(&mut self, first: u32) -> Result<u32, Error> {
        let mut cluster = self.checked(first)?;
        let (mut remembered, mut steps, mut length) = (cluster, 1u32, self.cluster_len());
        while let Some(next) = self.next_cluster(cluster)? {
            if next == remembered {
                return Err(Error::Loop);
            }
            cluster = next;
            steps += 1;
            length = length.saturating_add(self.cluster_len());
            if steps.is_power_of_two() {
                remembered = cluster;
            }
        }
        Ok(length)
    }

    fn next_cluster(&mut self, cluster: u32) -> Result<Option<u32>, Error> {
        let (width_shift, mask) = if self.is_fat32() { (2, FAT32_MASK) } else { (1, u16::MAX.into()) };
        let sector = self.sector(self.layout.table + (cluster >> (SECTOR.ilog2() - width_shift)))?;
        let entry = &sector[(cluster << width_shift) as usize % SECTOR..][..1 << width_shift];
        let next = entry.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)) & mask;
        if next | END_MARKS == mask { Ok(None) } else { self.checked(next).map(Some) }
    }

    fn checked(&self, cluster: u32) -> Result<u32, Error> {
        if cluster.wrapping_sub(FIRST_CLUSTER) < self.layout.clusters {
            Ok(cluster)
        } else {
            Err(Error::BrokenChain)
        }
    }

    fn cluster_len(&self) -> u32 {
        (SECTOR as u32) << self.layout.cluster_shift
    }

    fn sector(&mut self, number: u32) -> Result<&[u8; SECTOR], Error> {
        if self.cached.take() != Some(number) {
            self.card.read(number, &mut *self.cache)?;
        }
        self.cached = Some(number);
        Ok(&self.cache[0])
    }
}
