//! The FAT reader against volumes that the `fatfs` crate writes.

use fastrand::Rng;
use fatfs::{FatType, FileSystem, FormatVolumeOptions, FsOptions};
use std::cell::RefCell;
use std::io::{Cursor, Write};
use std::rc::Rc;
use stepstone_disk::{Card, Entry, Error, Kind, Volume, partitions};
use stepstone_io::sectors::{self, Disk, SECTOR};

const PATH: &str = "Linux images/Kérnel with a long name 6.1.bin";

struct Image {
    bytes: Vec<u8>,
    transfers: usize,
}

impl Disk for Image {
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), sectors::Error> {
        self.transfers += 1;
        let bytes = self.bytes.as_chunks().0.get(first as usize..first as usize + sectors.len());
        sectors.copy_from_slice(bytes.ok_or(sectors::Error::PastTheEnd)?);
        Ok(())
    }
}

fn content() -> Vec<u8> {
    let mut bytes = vec![0; 100_001];
    Rng::with_seed(0).fill(&mut bytes);
    bytes
}

/// A card without a partition table, on which `PATH` and `other` take turns at the clusters.
fn card(kind: FatType) -> Rc<RefCell<Image>> {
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
    Rc::new(RefCell::new(Image { bytes, transfers: 0 }))
}

fn load(card: &Rc<RefCell<Image>>, partition: u16, path: &str) -> Result<Vec<u8>, Error> {
    let mut file = Volume::mount(&Card(card.clone()), partition, Kind::Fat)?.open(path.as_bytes())?;
    let mut bytes = vec![0; file.size() as usize];
    file.read(&mut bytes)?;
    Ok(bytes)
}

#[test]
fn a_file_reads_from_any_place_in_any_order() {
    let volume = Volume::mount(&Card(card(FatType::Fat16)), 0, Kind::Any).unwrap();
    let (mut file, mut random, content) =
        (volume.open(PATH.as_bytes()).unwrap(), Rng::with_seed(3), content());
    for _ in 0..300 {
        let (place, mut piece) = (random.usize(..110_000) & !random.usize(..2).wrapping_mul(1023), [0; 3000]);
        file.seek(place as u32);
        let length = file.read(&mut piece).unwrap();
        assert!(piece[..length] == content[place.min(content.len())..(place + 3000).min(content.len())]);
    }
}

#[test]
fn logical_partitions_count_from_five_and_a_circle_of_them_ends() {
    let table = |entries: &[(u32, u32)]| {
        let entries =
            entries.iter().flat_map(|&(kind, start)| [0, kind, start, 1]).flat_map(u32::to_le_bytes);
        let mut sector: Vec<u8> = [0; 446].into_iter().chain(entries).collect();
        sector.resize(510, 0);
        [sector, vec![0x55, 0xaa]].concat()
    };
    let chain = |last: &[(u32, u32)]| {
        let tables = [table(&[(0x83, 900), (0x0f, 1)]), table(&[(0x83, 800), (0x05, 1)]), table(last)];
        let card = card(FatType::Fat16);
        card.borrow_mut().bytes.splice(..0, tables.concat());
        card
    };
    let card = chain(&[(0x0e, 1)]);
    let found = partitions::read(&Card(card.clone())).unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|found| (found.number, found.start))),
        [(1, 900), (5, 801), (6, 3)]
    );
    assert_eq!(
        (load(&card, 6, PATH), load(&card, 5, PATH)),
        (Ok(content()), Err(Error::NoVolume(Kind::Fat)))
    );
    assert_eq!(load(&chain(&[(0x0e, 1), (0x05, 0)]), 0, PATH), Ok(content()));
}

#[test]
fn a_fragmented_file_reads_the_same_in_pieces_of_any_size() {
    for kind in [FatType::Fat16, FatType::Fat32] {
        let card = card(kind);
        let volume = Volume::mount(&Card(card), 0, Kind::Any).unwrap();
        let mut random = Rng::with_seed(1);
        for largest in [1, 600, 5000, 200_000] {
            let mut file = volume.open(PATH.as_bytes()).unwrap();
            let mut bytes = Vec::<u8>::new();
            while file.remaining() != 0 {
                let mut piece = vec![0; random.usize(1..=largest)];
                let length = file.read(&mut piece).unwrap();
                bytes.extend(&piece[..length]);
            }
            assert!(bytes == content(), "{kind:?} in pieces up to {largest}");
        }
    }
}

#[test]
fn neighbouring_clusters_come_in_one_transfer() {
    let card = card(FatType::Fat16);
    load(&card, 0, PATH).unwrap();
    let transfers = card.borrow().transfers;
    assert!(transfers < 28, "{transfers} transfers for 10 fragments");
}

#[test]
fn paths_take_either_slash_either_case_and_short_names() {
    let card = card(FatType::Fat32);
    let name = "KéRNEL with a long name 6.1.BIN";
    for directory in ["/linux IMAGES//", ".\\LINUXI~1\\", "Linux images/../Linux images/"] {
        assert_eq!(load(&card, 1, &format!("{directory}{name}")), Ok(content()));
    }
    assert_eq!(load(&card, 0, "empty"), Ok(Vec::new()));
    assert_eq!(load(&card, 0, "Linux images"), Err(Error::IsDirectory));
    assert_eq!(load(&card, 0, "other/file"), Err(Error::NotFound));
    assert_eq!(load(&card, 0, "deleted long name"), Err(Error::NotFound));
}

#[test]
fn a_directory_lists_what_is_in_it() {
    let card = card(FatType::Fat16);
    let mut expected =
        [("Linux images", Entry::Directory), ("EMPTY", Entry::File(0)), ("other", Entry::File(11 * 1024))]
            .into_iter();
    let mut lister = |name: &[u8], entry: Entry| {
        assert_eq!(Some((str::from_utf8(name).unwrap(), entry)), expected.next());
        true
    };
    Volume::mount(&Card(card), 0, Kind::Fat).unwrap().list(b"/", &mut lister).unwrap();
    assert_eq!(expected.next(), None);
}

#[test]
fn a_partition_table_wins_over_an_old_boot_sector_around_it() {
    let card = card(FatType::Fat16);
    let mut table = card.borrow_mut().bytes[..SECTOR].to_vec();
    table[446..510].fill(0);
    table[462..478].copy_from_slice(&[0x80, 0, 0, 0, 0x0e, 0, 0, 0, 1, 0, 0, 0, 0, 0x28, 0, 0]);
    card.borrow_mut().bytes.splice(..0, table);
    assert_eq!(load(&card, 0, PATH), Ok(content()));
    assert_eq!(load(&card, 2, PATH), Ok(content()));
    assert_eq!(load(&card, 3, PATH), Err(Error::NoPartition(3)));
    card.borrow_mut().bytes[SECTOR + 3..][..8].copy_from_slice(b"EXFAT   ");
    assert_eq!(load(&card, 0, PATH), Err(Error::ExFat));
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
        let card = card(FatType::Fat16);
        card.borrow_mut().bytes[SECTOR + 2 * cluster..][..2].copy_from_slice(&next.to_le_bytes());
        assert_eq!(load(&card, 0, PATH), Err(error));
    }
}

#[test]
fn random_damage_ends_in_a_file_or_an_error() {
    for kind in [FatType::Fat16, FatType::Fat32] {
        let card = card(kind);
        let used: Vec<usize> =
            (0..600_000).filter(|&at| card.borrow_mut().bytes[at] != 0).take(1200).chain(0..64).collect();
        let mut random = Rng::with_seed(2);
        let mut refused = 0;
        for _ in 0..1000 {
            let at = used[random.usize(..used.len())];
            let original = std::mem::replace(
                &mut card.borrow_mut().bytes[at],
                [0, 0xff, random.u8(..)][random.usize(..3)],
            );
            refused += u32::from(load(&card, 0, PATH).is_err());
            card.borrow_mut().bytes[at] = original;
        }
        assert!((50..950).contains(&refused), "{refused} refused");
    }
}
