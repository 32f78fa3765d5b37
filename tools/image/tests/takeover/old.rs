//! Flash as other loaders leave it. The formats are those that the real programs were seen to write.

use stepstone_fast::crc::crc32;
use stepstone_formats::image::uimage::Header;
use stepstone_image::NandImage;
use stepstone_nand::ecc::Order;
use stepstone_nand::{Chip, Method, Writer};

pub const JZ2440: &str = "mtdparts=nandflash0:256k@0(bootloader),128k(params),2m(kernel),-(root)";
pub const JZ2440_WITH_TREE: &str =
    "mtdparts=nandflash0:256k@0(bootloader),128k(device_tree),128k(params),4m(kernel),-(root)";
pub const TQ2440: &str =
    "mtdparts=nandflash0:256k@0(bios),128k(params),128k(toc),512k(eboot),1024k(logo),3m(kernel),-(root)";

/// supervivi's own table until 2009. The root's size is meant for the largest chip.
pub const SUPERVIVI_128M: [(&str, u32, u32); 4] = [
    ("vivi", 0, 0x4_0000),
    ("param", 0x4_0000, 0x2_0000),
    ("kernel", 0x6_0000, 0x20_0000),
    ("root", 0x26_0000, 0x3FD8_0000),
];

/// The bytes in a partition's name and in a parameter's.
pub const SUPERVIVI_NAMES: [usize; 2] = [16, 24];

/// Writes with the ECC of U-Boot and of the vendors' kernels.
pub fn burn(image: &mut NandImage, start: u32, bytes: &[u8]) {
    let (method, end) = (Method { order: Order::Soft, erase: true, yaffs2: false }, image.geometry().size());
    let mut writer = Writer::new(image, start..end, bytes.len() as u32, method).unwrap();
    writer.write(image, bytes, &mut |_| true).unwrap();
}

/// Writes without any ECC, as supervivi does.
pub fn burn_bare(image: &mut NandImage, start: u32, bytes: &[u8]) {
    let geometry = image.geometry();
    for (offset, data) in (start..).step_by(geometry.page_size()).zip(bytes.chunks(geometry.page_size())) {
        image.page_mut(geometry.page_at(offset))[..data.len()].copy_from_slice(data);
    }
}

/// A block of a YAFFS that has been in use: file data, which only the tags in the spare bytes give away.
pub fn burn_yaffs(image: &mut NandImage, start: u32) {
    let geometry = image.geometry();
    burn(image, start, &b"any file's data\n".repeat(128));
    let tags = &mut image.page_mut(geometry.page_at(start))[geometry.page_size() + 8..][..8];
    tags.copy_from_slice(&[1, 1, 0, 0, 2, 0, 0, 0]);
}

/// A kernel behind the header that `mkimage` gives it, which records a time.
pub fn uimage(kernel: &[u8]) -> Vec<u8> {
    let mut header = Header::for_kernel("Linux-2.6.22.6", kernel).to_bytes();
    header[4..12].copy_from_slice(&[0, 0, 0, 0, 0x4A, 0, 0, 0]);
    let crc = crc32(&header);
    header[4..8].copy_from_slice(&crc.to_be_bytes());
    [&header, kernel].concat()
}

/// U-Boot's variables, without the CRC and the padding.
pub fn variables(variables: &[(&str, &str)]) -> Vec<u8> {
    variables.iter().flat_map(|(name, value)| format!("{name}={value}\0").into_bytes()).chain([0]).collect()
}

/// U-Boot's environment of `size` bytes. The redundant kind has a `serial` number.
pub fn environment(size: usize, serial: Option<u8>, list: &[(&str, &str)]) -> Vec<u8> {
    let mut data = variables(list);
    data.resize(size - 4 - serial.as_slice().len(), 0);
    [&crc32(&data).to_le_bytes()[..], serial.as_slice(), &data].concat()
}

/// What `param save` writes at 0x40000.
pub fn parameters(
    names: [usize; 2],
    table: &[(&str, u32, u32)],
    machine: u32,
    command_line: &str,
) -> Vec<u8> {
    let entry = |name: &str, size: usize, words: &[u32]| {
        let name = name.bytes().chain(std::iter::repeat(0)).take(size);
        name.chain(words.iter().flat_map(|word| word.to_le_bytes())).collect::<Vec<_>>()
    };
    let partitions = table.iter().flat_map(|&(name, start, size)| entry(name, names[0], &[start, size, 0]));
    let parts = [
        entry("VIVIMTDP", 8, &[table.len() as u32, 0xDEAD]).into_iter().chain(partitions).collect(),
        [
            entry("VIVIPARA", 8, &[2, 0xDEAD]),
            entry("mach_type", names[1], &[machine, 0]),
            entry("media_type", names[1], &[3, 0]),
        ]
        .concat(),
        format!("VIVICMDL{command_line}\0the end of a longer one\0").into_bytes(),
    ];
    // Between the parts is whatever was in RAM.
    let mut block: Vec<_> = (0..0xC000u32).map(|at| (at.wrapping_mul(0x9E37_79B9) >> 19) as u8).collect();
    for (index, part) in parts.iter().enumerate() {
        block[index * 0x4000..][..part.len()].copy_from_slice(part);
    }
    block
}
