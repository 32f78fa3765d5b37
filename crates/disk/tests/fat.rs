//! The FAT reader against volumes that the `fatfs` crate writes.

use fastrand::Rng;
use fatfs::{FatType, FileSystem, FormatVolumeOptions, FsOptions};
use std::io::{Cursor, Write};
use stepstone_disk::{Disk, Error, SECTOR, Volume};

const PATH: &str = "Linux images/Kérnel with a long name 6.1.bin";

struct Card {
    bytes: Vec<u8>,
    transfers: usize,
}

impl Disk for Card {
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
        self.transfers += 1;
        let bytes = self.bytes.as_chunks().0.get(first as usize..first as usize + sectors.len());
        sectors.copy_from_slice(bytes.ok_or(Error::Transfer)?);
        Ok(())
    }
}

fn content() -> Vec<u8> {
    let mut bytes = vec![0; 100_001];
    Rng::with_seed(0).fill(&mut bytes);
    bytes
}

/// A card without a partition table, on which `PATH` and `other` take turns at the clusters.
fn card(kind: FatType) -> Card {
    let (size, cluster) = if kind == FatType::Fat32 { (34 << 20, 512) } else { (5 << 20, 1024) };
    let mut bytes = vec![0; size];
    let options = FormatVolumeOptions::new().fat_type(kind).bytes_per_cluster(cluster);
    fatfs::format_volume(Cursor::new(&mut bytes), options).unwrap();
    {
        let volume = FileSystem::new(Cursor::new(&mut bytes), FsOptions::new()).unwrap();
        assert_eq!(volume.fat_type(), kind);
        let root = volume.root_dir();
        root.create_dir("Linux images").unwrap();
        root.create_file("deleted long name").unwrap();
        root.create_file("EMPTY").unwrap();
        let (mut file, mut other) = (root.create_file(PATH).unwrap(), root.create_file("other").unwrap());
        for piece in content().chunks(10_000) {
            file.write_all(piece).unwrap();
            other.write_all(&[0; 1024]).unwrap();
        }
        root.remove("deleted long name").unwrap();
    }
    Card { bytes, transfers: 0 }
}

fn load(card: &mut Card, partition: u32, path: &str) -> Result<Vec<u8>, Error> {
    let mut volume = Volume::mount(card, partition)?;
    let mut file = volume.open(path.as_bytes())?;
    let mut bytes = vec![0; file.remaining() as usize];
    volume.read(&mut file, &mut bytes)?;
    Ok(bytes)
}

#[test]
fn a_fragmented_file_reads_the_same_in_pieces_of_any_size() {
    for kind in [FatType::Fat16, FatType::Fat32] {
        let mut card = card(kind);
        let mut volume = Volume::mount(&mut card, 0).unwrap();
        let mut random = Rng::with_seed(1);
        for largest in [1, 600, 5000, 200_000] {
            let mut file = volume.open(PATH.as_bytes()).unwrap();
            let mut bytes = Vec::<u8>::new();
            while file.remaining() != 0 {
                let mut piece = vec![0; random.usize(1..=largest)];
                let length = volume.read(&mut file, &mut piece).unwrap();
                bytes.extend(&piece[..length]);
            }
            assert!(bytes == content(), "{kind:?} in pieces up to {largest}");
        }
    }
}

#[test]
fn neighbouring_clusters_come_in_one_transfer() {
    let mut card = card(FatType::Fat16);
    load(&mut card, 0, PATH).unwrap();
    assert!(card.transfers < 25, "{} transfers for 10 fragments", card.transfers);
}

#[test]
fn paths_take_either_slash_either_case_and_short_names() {
    let mut card = card(FatType::Fat32);
    let name = "KéRNEL with a long name 6.1.BIN";
    for directory in ["/linux IMAGES//", ".\\LINUXI~1\\", "Linux images/../Linux images/"] {
        assert_eq!(load(&mut card, 1, &format!("{directory}{name}")), Ok(content()));
    }
    assert_eq!(load(&mut card, 0, "empty"), Ok(Vec::new()));
    assert_eq!(load(&mut card, 0, "Linux images"), Err(Error::IsDirectory));
    assert_eq!(load(&mut card, 0, "other/file"), Err(Error::NotFound));
    assert_eq!(load(&mut card, 0, "deleted long name"), Err(Error::NotFound));
}

#[test]
fn a_directory_lists_what_is_in_it() {
    let mut card = card(FatType::Fat16);
    let mut volume = Volume::mount(&mut card, 0).unwrap();
    let mut directory = volume.open_directory(b"/").unwrap();
    for expected in [("Linux images", None), ("EMPTY", Some(0)), ("other", Some(11 * 1024))] {
        let entry = directory.next_entry(&mut volume).unwrap().unwrap();
        assert_eq!((str::from_utf8(entry.name).unwrap(), entry.size), expected);
    }
    assert!(directory.next_entry(&mut volume).unwrap().is_none());
}

#[test]
fn a_partition_table_wins_over_an_old_boot_sector_around_it() {
    let mut card = card(FatType::Fat16);
    let mut table = card.bytes[..SECTOR].to_vec();
    table[446..510].fill(0);
    table[462..478].copy_from_slice(&[0x80, 0, 0, 0, 0x0e, 0, 0, 0, 1, 0, 0, 0, 0, 0x28, 0, 0]);
    card.bytes.splice(..0, table);
    assert_eq!(load(&mut card, 0, PATH), Ok(content()));
    assert_eq!(load(&mut card, 2, PATH), Ok(content()));
    assert_eq!(load(&mut card, 3, PATH), Err(Error::NoVolume));
    card.bytes[SECTOR + 3..][..8].copy_from_slice(b"EXFAT   ");
    assert_eq!(load(&mut card, 0, PATH), Err(Error::ExFat));
}

#[test]
fn a_chain_that_loops_ends_early_or_leaves_the_volume_is_refused() {
    // Cluster 2 is the directory, and the file starts in cluster 3.
    for (cluster, next, error) in [
        (8, 5u16, Error::Loop),
        (3, 3, Error::Loop),
        (2, 2, Error::Loop),
        (8, 0xffff, Error::BrokenChain),
        (8, 0, Error::BrokenChain),
        (8, 0xfff7, Error::BrokenChain),
    ] {
        let mut card = card(FatType::Fat16);
        card.bytes[SECTOR + 2 * cluster..][..2].copy_from_slice(&next.to_le_bytes());
        assert_eq!(load(&mut card, 0, PATH), Err(error));
    }
}

#[test]
fn random_damage_ends_in_a_file_or_an_error() {
    for kind in [FatType::Fat16, FatType::Fat32] {
        let mut card = card(kind);
        let used: Vec<usize> =
            (0..600_000).filter(|&at| card.bytes[at] != 0).take(1200).chain(0..64).collect();
        let mut random = Rng::with_seed(2);
        let mut refused = 0;
        for _ in 0..1000 {
            let at = used[random.usize(..used.len())];
            let original =
                std::mem::replace(&mut card.bytes[at], [0, 0xff, random.u8(..)][random.usize(..3)]);
            refused += u32::from(load(&mut card, 0, PATH).is_err());
            card.bytes[at] = original;
        }
        assert!((50..950).contains(&refused), "{refused} refused");
    }
}
