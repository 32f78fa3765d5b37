//! The unpackers against other people's packers, in pieces of every awkward size.

use std::io::Write;
use stepstone_fast::unpack::{Error, Unpack, gzip, lz4};
use stepstone_io::source::{self, Source};

/// Gives its bytes `step` at a time, as flash gives them a page at a time.
struct Pieces<'a> {
    rest: &'a [u8],
    step: usize,
}

impl Source for Pieces<'_> {
    fn peek(&mut self) -> Result<&[u8], source::Error> {
        Ok(&self.rest[..self.rest.len().checked_sub(1).map_or(0, |last| last % self.step + 1)])
    }

    fn consume(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }
}

/// Noise, skewed noise, runs and repeats, as a kernel has them.
fn sample(random: &mut fastrand::Rng, length: usize) -> Vec<u8> {
    let mut data = vec![];
    while data.len() < length {
        let longest = 1 << random.usize(1..11);
        let (count, distance, kind) =
            (random.usize(1..longest), random.usize(1..longest * 30), random.u8(..4));
        for _ in 0..count {
            data.push(match kind {
                0 => random.u8(..),
                1 => random.u16(..).leading_zeros() as u8,
                2 => distance as u8,
                _ => data.len().checked_sub(distance).map_or(0, |from| data[from]),
            });
        }
    }
    data.truncate(length);
    data
}

fn packed_forms(data: &[u8]) -> Vec<(Unpack, Vec<u8>)> {
    use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
    let mut forms: Vec<(Unpack, Vec<u8>)> = vec![];
    let everything = FrameInfo::new().block_size(BlockSize::Max64KB).block_mode(BlockMode::Linked);
    let everything =
        everything.block_checksums(true).content_checksum(true).content_size(Some(data.len() as u64));
    for info in [FrameInfo::new(), everything] {
        let mut encoder = FrameEncoder::with_frame_info(info, vec![]);
        encoder.write_all(data).unwrap();
        forms.push((lz4, encoder.finish().unwrap()));
    }
    let block = lz4_flex::block::compress(data);
    forms.push((lz4, [&[0x02, 0x21, 0x4C, 0x18], &(block.len() as u32).to_le_bytes()[..], &block].concat()));
    for level in [0, 1, 9] {
        let builder = flate2::GzBuilder::new().filename("Image").comment("test").extra([1, 2, 3]);
        let mut encoder = builder.write(vec![], flate2::Compression::new(level));
        encoder.write_all(data).unwrap();
        forms.push((gzip, encoder.finish().unwrap()));
    }
    forms
}

#[test]
fn data_comes_back_whole_in_an_exact_buffer_and_is_refused_by_a_smaller_one() {
    let mut random = fastrand::Rng::with_seed(1);
    for length in [1, 5, 40, 700, 5000, 200_000] {
        let data = sample(&mut random, length);
        for (unpack, packed) in packed_forms(&data) {
            for step in [1, 7, 512, usize::MAX] {
                let mut buffer = vec![0; length];
                assert_eq!(unpack(&mut Pieces { rest: &packed, step }, &mut buffer), Ok(length));
                assert!(buffer == data);
                assert_eq!(unpack(&mut Pieces { rest: &packed, step }, &mut buffer[1..]), Err(Error::NoRoom));
            }
        }
    }
}

#[test]
fn files_that_were_joined_end_to_end_come_back_whole() {
    let mut random = fastrand::Rng::with_seed(3);
    let halves = [sample(&mut random, 20_000), sample(&mut random, 701)];
    for ((unpack, first), (_, second)) in packed_forms(&halves[0]).into_iter().zip(packed_forms(&halves[1])) {
        for step in [1, 512] {
            let (joined, mut buffer) = ([&first[..], &second].concat(), vec![0; 21_000]);
            assert_eq!(unpack(&mut Pieces { rest: &joined, step }, &mut buffer), Ok(20_701));
            assert!(buffer.starts_with(&halves.concat()));
        }
    }
}

#[test]
fn damaged_streams_stay_inside_the_buffer() {
    let mut random = fastrand::Rng::with_seed(2);
    let data = sample(&mut random, 3000);
    for (unpack, packed) in packed_forms(&data) {
        assert!(unpack(&mut &packed[..packed.len() / 2], &mut [0; 4000]).is_err());
        for _ in 0..2000 {
            let mut damaged = packed.clone();
            damaged[random.usize(..packed.len())] = random.u8(..);
            let mut buffer = [0xAA; 3200];
            let result = unpack(&mut Pieces { rest: &damaged, step: 100 }, &mut buffer[100..3100]);
            assert!(result.unwrap_or(0) <= 3000);
            assert_eq!([&buffer[..100], &buffer[3100..]], [[0xAA; 100]; 2]);
        }
    }
}

#[test]
fn gzip_checks_its_own_crc() {
    let (_, mut packed) = packed_forms(b"some data").pop().unwrap();
    let crc = packed.len() - 8;
    packed[crc] ^= 1;
    assert_eq!(gzip(&mut &packed[..], &mut [0; 20]), Err(Error::Damaged));
}

#[test]
fn near_repeats_go_through_the_window_until_a_far_one_comes() {
    use stepstone_fast::lz4::{LEGACY_MAGIC, NEAR};
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..40 {
        let (mut room, mut length) = (vec![0; 200_000], 0);
        let mut block = stepstone_fast::pack::Output::new(&mut room);
        for sequence in 0..400 {
            let mut size = || {
                let longest = if random.u8(..40) == 0 { 3 * NEAR } else { 20 };
                random.usize(..longest)
            };
            let (new, repeated) = (size() + usize::from(sequence == 0), size() + 4);
            let reach = if round % 2 == 1 && sequence > 300 { 0xFFFF } else { NEAR }.min(length + new);
            let distance = [1, 3, 4, reach, random.usize(1..=reach)][random.usize(..5)].min(reach);
            block.sequence(&sample(&mut random, new), distance as u16, repeated).unwrap();
            length += new + repeated;
        }
        let size = block.finish(&[7; 12]).unwrap();
        let data = lz4_flex::block::decompress(&room[..size], length + 12).unwrap();
        let packed = [&LEGACY_MAGIC.to_le_bytes(), &(size as u32).to_le_bytes(), &room[..size]].concat();
        for step in [7, 2048, usize::MAX] {
            let mut buffer = vec![0; data.len()];
            assert_eq!(lz4(&mut Pieces { rest: &packed, step }, &mut buffer), Ok(data.len()));
            assert!(buffer == data);
            assert_eq!(lz4(&mut Pieces { rest: &packed, step }, &mut buffer[1..]), Err(Error::NoRoom));
        }
    }
}

#[test]
fn gzip_takes_pieces_of_any_length_at_any_alignment() {
    let data = sample(&mut fastrand::Rng::with_seed(4), 20_000);
    let (_, packed) = packed_forms(&data).pop().unwrap();
    for step in 1..100 {
        let mut buffer = vec![0; data.len() + step % 4];
        assert_eq!(gzip(&mut Pieces { rest: &packed, step }, &mut buffer[step % 4..]), Ok(data.len()));
        assert!(buffer[step % 4..] == data);
    }
}
