//! Partition tables, FAT volumes and directories.

#![no_main]

use stepstone_disk::{Disk, Error, SECTOR, Volume};

/// A card that repeats its few sectors for ever, so that every part of a volume is the fuzzer's.
struct Card<'a>(&'a [[u8; SECTOR]]);

impl Disk for Card<'_> {
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
        for (number, sector) in (first as usize..).zip(sectors) {
            *sector = self.0[number % self.0.len()];
        }
        Ok(())
    }
}

fn read_all(card: &mut Card) -> Result<(), Error> {
    let mut volume = Volume::mount(card, 0)?;
    let mut directory = volume.open_directory(b"/")?;
    for _ in 0..8 {
        let Some(entry) = directory.next_entry(&mut volume)? else { break };
        volume.open_directory(entry.name).ok();
        if let Ok(mut file) = volume.open(entry.name) {
            for length in [3, 5000, 509, 1024] {
                let expected = length.min(file.remaining() as usize);
                assert_eq!(volume.read(&mut file, &mut vec![0; length]), Ok(expected));
            }
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    bytes.resize((bytes.len() / SECTOR + 1) * SECTOR, 0);
    read_all(&mut Card(bytes.as_chunks().0)).ok();
});
