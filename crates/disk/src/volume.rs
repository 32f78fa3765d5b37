//! Following cluster chains and reading files.

use super::layout::{FIRST_CLUSTER, Layout};
use super::{Disk, Error, SECTOR};

/// FAT32's entries have 28 bits.
const FAT32_MASK: u32 = 0x0fff_ffff;
/// The eight highest values of an entry end a chain.
const END_MARKS: u32 = 7;
/// FAT allows a directory 65,536 entries.
const MAX_DIRECTORY_LEN: u32 = 2 << 20;

/// A mounted FAT16 or FAT32 volume.
pub struct Volume<'a> {
    disk: &'a mut dyn Disk,
    layout: Layout,
    cache: [[u8; SECTOR]; 1],
    cached: Option<u32>,
}

/// A place in an open file, whose cluster chain is known to be sound.
#[derive(Clone, Debug)]
pub struct File {
    /// The cluster being read, or `None` in FAT16's root directory, which is one run of sectors.
    cluster: Option<u32>,
    /// Bytes from the start of that cluster or run.
    offset: u32,
    remaining: u32,
}

impl File {
    /// Bytes not yet read.
    pub fn remaining(&self) -> u32 {
        self.remaining
    }
}

impl<'a> Volume<'a> {
    /// Mounts partition 1 to 4, or with 0 the first that holds a FAT volume.
    /// A card without a partition table counts as partition 1.
    pub fn mount(disk: &'a mut dyn Disk, partition: u32) -> Result<Self, Error> {
        let layout = Layout::find(disk, partition)?;
        Ok(Self { disk, layout, cache: [[0; SECTOR]], cached: None })
    }

    /// Fills `buffer` from `file`, or as much of it as the file has left. Returns how much that was.
    pub fn read(&mut self, file: &mut File, buffer: &mut [u8]) -> Result<usize, Error> {
        let length = buffer.len().min(file.remaining as usize);
        let mut done = 0;
        while done < length {
            let piece = self.read_piece(file, &mut buffer[done..length])?;
            file.remaining -= piece as u32;
            done += piece;
        }
        Ok(length)
    }

    /// Reads part of one sector through the cache, or as many whole sectors as lie side by side.
    fn read_piece(&mut self, file: &mut File, buffer: &mut [u8]) -> Result<usize, Error> {
        let cluster_len = self.cluster_len();
        let mut sector = self.layout.root;
        if let Some(cluster) = &mut file.cluster {
            if file.offset == cluster_len {
                *cluster = self.next_cluster(*cluster)?.ok_or(Error::BrokenChain)?;
                file.offset = 0;
            }
            sector = self.layout.data + ((*cluster - FIRST_CLUSTER) << self.layout.cluster_shift);
        }
        sector += file.offset / SECTOR as u32;

        let skip = file.offset as usize % SECTOR;
        if skip != 0 || buffer.len() < SECTOR {
            let length = buffer.len().min(SECTOR - skip);
            buffer[..length].copy_from_slice(&self.sector(sector)?[skip..][..length]);
            file.offset += length as u32;
            return Ok(length);
        }

        let (sectors, _) = buffer.as_chunks_mut();
        let mut length = (sectors.len() * SECTOR) as u32;
        file.offset += length;
        if let Some(cluster) = &mut file.cluster {
            while file.offset > cluster_len && self.next_cluster(*cluster)? == Some(*cluster + 1) {
                *cluster += 1;
                file.offset -= cluster_len;
            }
            let beyond_run = file.offset.saturating_sub(cluster_len);
            length -= beyond_run;
            file.offset -= beyond_run;
        }
        self.disk.read(sector, &mut sectors[..length as usize / SECTOR])?;
        Ok(length as usize)
    }

    pub(super) fn is_fat32(&self) -> bool {
        self.layout.root_cluster.is_some()
    }

    /// Opens the `size` bytes that start in cluster `first`.
    pub(super) fn open_chain(&mut self, first: u32, size: u32) -> Result<File, Error> {
        if size != 0 && self.chain_len(first)? < size {
            return Err(Error::BrokenChain);
        }
        Ok(File { cluster: Some(first), offset: 0, remaining: size })
    }

    /// Opens the directory that starts in cluster `first`. 0 stands for the root, as it does in `..` entries.
    pub(super) fn open_directory_chain(&mut self, first: u32) -> Result<File, Error> {
        let cluster = if first == 0 { self.layout.root_cluster } else { Some(first) };
        let remaining = match cluster {
            Some(first) => self.chain_len(first)?.min(MAX_DIRECTORY_LEN),
            None => (self.layout.data - self.layout.root) * SECTOR as u32,
        };
        Ok(File { cluster, offset: 0, remaining })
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
            self.disk.read(number, &mut self.cache)?;
        }
        self.cached = Some(number);
        Ok(&self.cache[0])
    }
}
