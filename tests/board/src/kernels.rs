//! Probe kernels: a few ARM instructions that keep what they were started with, say so, and hang.

use std::io::Write;
use stepstone_formats::image::uimage::{Compression, Contents, Header, Parts};

/// What a probe prints once it runs.
pub const RUNNING: &str = "probe: running";

/// The register in which a probe keeps the address that it was entered at.
pub const ADDRESS_REGISTER: usize = 4;

const ZIMAGE_MAGIC: u32 = 0x016F_2818;
const NOP: u32 = 0xE1A0_0000;

/// The probe. It leaves r0 to r2 alone, and keeps its address in r4, the status in r5 and CP15's control in r6.
fn probe(length: usize, magic: u32, overwritten: u32) -> Vec<u8> {
    #[rustfmt::skip]
    let code = [
        0xE24F_4008, //     sub   r4, pc, #8
        0xE10F_5000, //     mrs   r5, cpsr
        0xEE11_6F10, //     mrc   p15, 0, r6, c1, c0
        0xEE10_9F10, //     mrc   p15, 0, r9, c0, c0
        NOP, NOP, NOP, NOP,
        0xEA00_0006, //     b     1f
        magic, 0, length as u32, 0, 0, 0,
        overwritten,
        0xE51F_800C, // 1:  ldr   r8, overwritten
        0xE3A0_7203, //     mov   r7, #0x30000000
        0xE387_7902, //     orr   r7, r7, #0x8000
        0xE258_8010, // 2:  subs  r8, r8, #16
        0x28A7_0078, //     stmhs r7!, {r3-r6}
        0x8AFF_FFFC, //     bhi   2b
        0xE3A0_7205, //     mov   r7, #UART0
        0xE28F_8020, //     adr   r8, text
        0xE597_3010, // 3:  ldr   r3, [r7, #UTRSTAT]
        0xE313_0004, //     tst   r3, #IDLE
        0x0AFF_FFFC, //     beq   3b
        0xE4D8_3001, //     ldrb  r3, [r8], #1
        0xE353_0000, //     cmp   r3, #0
        0x15C7_3020, //     strbne r3, [r7, #UTXH]
        0x1AFF_FFF8, //     bne   3b
        0xEE07_3F90, // 4:  wait for interrupt
        0xEAFF_FFFD, //     b     4b
    ];
    let mut file = [words(&code), format!("{RUNNING}\r\n\0").into_bytes()].concat();
    assert!(length >= file.len(), "a probe needs {} bytes", file.len());
    file.extend(&noise(length)[file.len()..]);
    file
}

/// Little-endian words, such as instructions, as bytes.
pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Random bytes that depend only on the length, so files of different lengths differ throughout.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// A probe with a zImage's header, padded with [`noise`].
pub fn zimage(length: usize) -> Vec<u8> {
    probe(length, ZIMAGE_MAGIC, 0)
}

/// A zImage that first overwrites `unpacked` bytes from 0x3000_8000, as unpacking does.
pub fn unpacking_zimage(length: usize, unpacked: u32) -> Vec<u8> {
    probe(length, ZIMAGE_MAGIC, unpacked)
}

/// A probe that passes for a raw Image.
pub fn raw_image(length: usize) -> Vec<u8> {
    probe(length, 0, 0)
}

/// `payload` as a plain kernel uImage for 0x3000_8000.
pub fn uimage(payload: &[u8]) -> Vec<u8> {
    uimage_with(payload, |_| ())
}

/// `payload` as a uImage, with changes to the header.
pub fn uimage_with(payload: &[u8], change: impl FnOnce(&mut Header)) -> Vec<u8> {
    let mut header = Header::for_kernel("probe", payload);
    change(&mut header);
    [&header.to_bytes(), payload].concat()
}

/// `bytes` as `gzip -9` would pack them.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes it")
}

/// `bytes` as `lz4 -9` would pack them, with repeats from up to 64 KiB back.
pub fn lz4(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lz4::EncoderBuilder::new().level(9).build(Vec::new()).expect("the settings are valid");
    encoder.write_all(bytes).expect("memory takes it");
    encoder.finish().0
}

/// A raw Image as a uImage of each packing, with a name for it.
pub fn packed_forms(image: &[u8]) -> [(&'static str, Vec<u8>); 3] {
    [
        ("LZ4 by `stepstone image`", stepstone_image::pack_kernel(image).expect("it is a kernel")),
        ("LZ4 at level 9", uimage_with(&lz4(image), |header| header.compression = Compression::LZ4)),
        ("gzip at level 9", uimage_with(&gzip(image), |header| header.compression = Compression::GZIP)),
    ]
}

/// A multi-file uImage of a kernel, an initrd and perhaps a device tree.
pub fn multi(files: &[&[u8]]) -> Vec<u8> {
    let mut payload = Vec::new();
    Parts::join(files, |piece| payload.extend(piece));
    uimage_with(&payload, |header| header.contents = Contents::MULTI)
}
