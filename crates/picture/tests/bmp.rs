//! BMP files in each form, laid out by hand. `make interop` tries those that outside programs write.

use stepstone_picture::bmp::Error;
use stepstone_picture::{Bmp, Canvas};

const RED: u16 = 0xF800;
const GREEN: u16 = 0x07E0;
const BLUE: u16 = 0x001F;
const WHITE: u16 = 0xFFFF;
/// Three pixels by two.
const PICTURE: [u16; 6] = [RED, GREEN, BLUE, WHITE, 0, RED];
/// Black, red, green, blue and white.
const TABLE: [u32; 5] = [0, 0xFF_0000, 0xFF00, 0xFF, 0xFF_FFFF];

/// A file of three by two pixels, with `extra` as the rest of its header, its masks or its table.
fn file(
    info_length: u32,
    height: i32,
    depth: u32,
    compression: u32,
    extra: &[u32],
    pixels: &[u8],
) -> Vec<u8> {
    let start = 54 + 4 * extra.len() as u32;
    let words = [0, 0, start, info_length, 3, height as u32, 1 | depth << 16, compression, 0, 0, 0, 0, 0];
    let header = words.iter().chain(extra).flat_map(|word| word.to_le_bytes());
    b"BM".iter().copied().chain(header).chain(pixels.iter().copied()).collect()
}

fn halves(values: [u16; 8]) -> Vec<u8> {
    values.map(u16::to_le_bytes).concat()
}

fn words(values: [u32; 6]) -> Vec<u8> {
    values.map(u32::to_le_bytes).concat()
}

fn forms() -> Vec<(&'static str, Vec<u8>)> {
    let bgr = b"\xff\xff\xff\0\0\0\0\0\xff...\0\0\xff\0\xff\0\xff\0\0...";
    let os2 = [b"BM\0\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x03\0\x02\0\x01\0\x18\0", &bgr[..]].concat();
    let rgb565 = halves([RED, GREEN, BLUE, 0, WHITE, 0, RED, 0]);
    let xrgb = words([0xFF_0000, 0xFF00, 0xFF, 0xFF_FFFF, 0, 0xFF_0000]);
    let rgba = words([0xFF00_00FF, 0xFF_00FF, 0xFFFF, u32::MAX, 0x1234_5600, 0xFF00_00FF]);
    vec![
        ("24 bits", file(40, 2, 24, 0, &[], bgr)),
        ("OS/2", os2),
        ("32 bits", file(40, -2, 32, 0, &[], &xrgb)),
        ("unused alpha", file(56, -2, 32, 3, &[0xFF_0000, 0xFF00, 0xFF, 0xFF << 24], &xrgb)),
        ("transparency", file(56, -2, 32, 3, &[0xFF << 24, 0xFF_0000, 0xFF00, 0xFF], &rgba)),
        ("5-5-5", file(40, -2, 16, 0, &[], &halves([0x7C00, 0x3E0, 0x1F, 0, 0x7FFF, 0, 0x7C00, 0]))),
        ("5-6-5", file(40, -2, 16, 3, &[0xF800, 0x7E0, 0x1F], &rgb565)),
        ("native", [&Bmp::native_header([3, 2])[..], &rgb565].concat()),
        ("8 bits", file(40, 2, 8, 0, &TABLE, &[4, 0, 1, 9, 1, 2, 3, 9])),
        ("4 bits", file(40, 2, 4, 0, &TABLE, &[0x40, 0x19, 9, 9, 0x12, 0x39, 9, 9])),
        ("runs of 8", file(40, 2, 8, 1, &TABLE, &[1, 4, 0, 2, 1, 0, 2, 1, 0, 0, 0, 3, 1, 2, 3, 9, 0, 1])),
        ("runs of 4", file(40, 2, 4, 2, &TABLE, &[0, 3, 0x40, 0x10, 0, 0, 2, 0x12, 1, 0x30, 0, 1])),
    ]
}

fn drawn(file: &[u8], width: usize, height: usize, corner: [usize; 2]) -> Result<Vec<u16>, Error> {
    let mut pixels = vec![1; width * height];
    Bmp::parse(file)?.draw(&mut Canvas { pixels: &mut pixels, width }, corner);
    Ok(pixels)
}

#[test]
fn every_form_gives_the_same_picture() {
    for (form, file) in forms() {
        assert_eq!(drawn(&file, 3, 2, [0, 0]), Ok(PICTURE.into()), "{form}");
    }
}

#[test]
fn what_does_not_fit_is_left_off() {
    for (form, file) in forms() {
        assert_eq!(drawn(&file, 3, 2, [1, 1]), Ok(vec![1, 1, 1, 1, RED, GREEN]), "{form}");
        assert_eq!(drawn(&file, 1, 1, [usize::MAX; 2]), Ok(vec![1]), "{form}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    for (form, file) in forms() {
        for length in 2..file.len() {
            assert_eq!(Bmp::parse(&file[..length]).err(), Some(Error::CutShort), "{form} at {length}");
        }
    }
}

#[test]
fn other_files_are_refused_for_their_reason() {
    assert_eq!(Bmp::parse(b"\x89PNG\r\n").err(), Some(Error::NotBmp));
    assert_eq!(Bmp::parse(&file(40, 2, 0, 5, &[], &[0; 99])).err(), Some(Error::Unsupported));
    for height in [0, 4097, i32::MIN] {
        assert_eq!(Bmp::parse(&file(40, height, 24, 0, &[], &[])).err(), Some(Error::Size));
    }
}

#[test]
fn a_damaged_file_never_draws_outside_its_own_size() {
    let mut random = fastrand::Rng::with_seed(1);
    for (form, sound) in forms() {
        for _ in 0..2000 {
            let mut file = sound.clone();
            (0..random.usize(1..4)).for_each(|_| file[random.usize(..sound.len())] = random.u8(..));
            let Ok(bmp) = Bmp::parse(&file) else { continue };
            let ([width, height], pixels) = (bmp.size(), drawn(&file, 8, 8, [0, 0]).unwrap());
            assert!((0..64).all(|at| at % 8 < width && at / 8 < height || pixels[at] == 1), "{form}");
        }
    }
}
