//! Where the parts of a FAT volume lie.

use crate::{Card, Error};
use stepstone_io::sectors::SECTOR;
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, KnownLayout, transmute_ref};

/// The number of the first cluster that holds data.
pub const FIRST_CLUSTER: u32 = 2;
/// Bytes in a directory entry.
pub const ENTRY_LEN: usize = 32;
/// With fewer clusters a volume is FAT12.
const FAT16_MIN_CLUSTERS: u32 = 4085;

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct BootSector {
    _jump: [u8; 3],
    maker: [u8; 8],
    sector_len: U16,
    cluster_sectors: u8,
    reserved_sectors: U16,
    tables: u8,
    root_entries: U16,
    sectors16: U16,
    _media: u8,
    table_sectors16: U16,
    _geometry: [u8; 8],
    sectors32: U32,
    table_sectors32: U32,
    _flags_and_version: [u8; 4],
    root_cluster: U32,
    _rest: [u8; 464],
}

/// Where a volume's parts lie, in sectors from the start of the card. None ends past `u32::MAX`.
#[derive(Clone, Copy)]
pub struct Layout {
    pub table: u32,
    /// FAT16 keeps its root directory from here up to `data`.
    pub root: u32,
    pub data: u32,
    /// Where FAT32 keeps its root directory. `None` on FAT16.
    pub root_cluster: Option<u32>,
    pub clusters: u32,
    /// A cluster has 2 to this power sectors.
    pub cluster_shift: u32,
}

impl Layout {
    /// The volume that starts in this sector, if there is one.
    pub fn read(card: &Card, start: u32) -> Result<Option<Self>, Error> {
        let sector = card.sector(start)?;
        let boot: &BootSector = transmute_ref!(&sector);
        if boot.maker == *b"EXFAT   " { Err(Error::ExFat) } else { Ok(Self::check(boot, start)) }
    }

    fn check(boot: &BootSector, start: u32) -> Option<Self> {
        if usize::from(boot.sector_len.get()) != SECTOR
            || !boot.cluster_sectors.is_power_of_two()
            || !matches!(boot.tables, 1 | 2)
        {
            return None;
        }
        let either = |short: U16, long: U32| if short == 0 { long.get() } else { short.get().into() };
        // Linux's rule. Counting clusters instead would refuse small volumes from `mkfs.vfat -F 32`.
        let fat32 = boot.table_sectors16 == 0;
        let table_sectors = either(boot.table_sectors16, boot.table_sectors32);

        let end = start.checked_add(either(boot.sectors16, boot.sectors32))?;
        let table = start.checked_add(boot.reserved_sectors.get().into())?;
        let root = table.checked_add(table_sectors)?.checked_add(if boot.tables == 2 {
            table_sectors
        } else {
            0
        })?;
        let data =
            root.checked_add(usize::from(boot.root_entries.get()).div_ceil(SECTOR / ENTRY_LEN) as u32)?;
        let cluster_shift = boot.cluster_sectors.trailing_zeros();
        let clusters = end.checked_sub(data)? >> cluster_shift;

        let last_table_sector = clusters.checked_add(FIRST_CLUSTER - 1)? / if fat32 { 128 } else { 256 };
        (last_table_sector < table_sectors && (fat32 || clusters >= FAT16_MIN_CLUSTERS)).then_some(Self {
            table,
            root,
            data,
            root_cluster: fat32.then_some(boot.root_cluster.get()),
            clusters,
            cluster_shift,
        })
    }
}
