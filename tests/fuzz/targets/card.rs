//! Partition tables, FAT and ext volumes, and their directories.

#![no_main]

use std::cell::RefCell;
use std::rc::Rc;
use stepstone_disk::{Card, Error, Kind, Volume};
use stepstone_fast::crc::crc32;
use stepstone_io::sectors::{self, Disk, SECTOR};

/// A card that repeats its few sectors for ever, so that every part of a volume is the fuzzer's.
struct Repeated(Vec<[u8; SECTOR]>);

impl Disk for Repeated {
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), sectors::Error> {
        for (number, sector) in (first as usize..).zip(sectors) {
            *sector = self.0[number % self.0.len()];
        }
        Ok(())
    }
}

/// A small ext2 volume of 1 KiB blocks, whose top directory has a file, a link and a directory.
fn ext2() -> Vec<u8> {
    let mut bytes = vec![0; 8 << 10];
    let mut put = |at: usize, words: &[u32]| {
        bytes[at..][..4 * words.len()]
            .copy_from_slice(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    };
    put(1024, &[8, 64, 0, 0, 0, 1, 0, 0, 8192, 8192, 8, 0, 0, 0, 0xef53]);
    put(1024 + 0x58, &[128, 0, 2]);
    put(2048, &[0, 0, 3]);
    for (inode, mode, size, block) in
        [(2, 0o040_755, 1024, 4), (3, 0o100_644, 5000, 5), (4, 0o120_777, 1, b'f'.into())]
    {
        put(3072 + 128 * (inode - 1), &[mode, size, 0, 0, 0, 0, 0, 0, 0, 0, block]);
    }
    put(4096, &[3, 0x0101_000c, b'f'.into(), 4, 0x0701_000c, b'l'.into(), 2, 0x0201_03e8, b'd'.into()]);
    bytes
}

/// Makes the start of `bytes` a GPT of four entries, with checksums that are right.
fn seal_gpt(bytes: &mut [u8]) {
    bytes[446..512].fill(0);
    (bytes[450], bytes[510], bytes[511]) = (0xee, 0x55, 0xaa);
    let (header, entries) = bytes[512..1536].split_at_mut(SECTOR);
    header[..20].copy_from_slice(b"EFI PART\0\0\x01\0\x5c\0\0\0\0\0\0\0");
    header[72..92].copy_from_slice(&[2, 0, 4, 128, crc32(entries)].map(u32::to_le_bytes).concat());
    let sum = crc32(&header[..92]);
    header[16..20].copy_from_slice(&sum.to_le_bytes());
}

fn read_all(card: &Card) -> Result<(), Error> {
    let (volume, mut names) = (Volume::mount(card, 0, Kind::Any)?, Vec::new());
    volume.list(b"/", &mut |name, _| {
        names.push(name.to_vec());
        names.len() < 8
    })?;
    for name in names {
        volume.list(&name, &mut |_, _| false).ok();
        let Ok(mut file) = volume.open(&name) else { continue };
        for length in [3, 5000, 509, 1024] {
            let expected = length.min(file.remaining() as usize);
            assert_eq!(file.read(&mut vec![0; length])?, expected);
            file.seek(7 * length as u32);
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (kind, input) = input;
    let mut bytes = input.to_vec();
    bytes.resize((bytes.len() / SECTOR + 3) * SECTOR, 0);
    match kind % 3 {
        0 => seal_gpt(&mut bytes),
        1 => {
            bytes = ext2();
            for &[low, high, byte] in input.as_chunks().0 {
                bytes[usize::from(u16::from_le_bytes([low, high])) % (8 << 10)] = byte;
            }
        }
        _ => {}
    }
    let outcome = read_all(&Card(Rc::new(RefCell::new(Repeated(bytes.as_chunks().0.to_vec())))));
    assert!(outcome.is_ok() || kind % 3 != 1 || input.len() >= 3, "the undamaged volume reads");
});
