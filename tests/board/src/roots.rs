//! Root file system images that pass an install's checks, made without outside tools.

use crate::kernels::{noise, words};
use stepstone_fast::crc::crc32;

/// A JFFS2 of `length` bytes, a multiple of 4096, which suits every chip. It holds one file, `/linuxrc`.
pub fn jffs2(length: usize) -> Vec<u8> {
    /// Nodes end at multiples of this, and so cross no block's end.
    const STRIDE: usize = 4096;
    const DATA_NODE_SIZE: usize = 68;
    const NAME: &[u8] = b"linuxrc";
    const NAME_NODE_SIZE: usize = 48;
    let crc = |bytes: &[u8]| !crc32(&[&[0xFF; 4], bytes].concat());
    let node = |kind: u32, size: usize, fields: &[u32]| {
        let header = words(&[kind << 16 | 0x1985, size as u32]);
        [&header[..], &words(&[crc(&header)]), &words(fields)].concat()
    };

    // In folder 1, version 0, inode 2, no time, a regular file.
    let mut image = node(0xE001, NAME_NODE_SIZE - 1, &[1, 0, 2, 0, 8 << 8 | NAME.len() as u32]);
    image.extend([&words(&[crc(&image), crc(NAME)]), NAME, &[0xFF]].concat());
    let file = noise(length - NAME_NODE_SIZE - length / STRIDE * DATA_NODE_SIZE);
    let mut rest = &file[..];
    for version in 1..=(length / STRIDE) as u32 {
        let offset = (file.len() - rest.len()) as u32;
        let bytes =
            rest.split_off(..STRIDE - image.len() % STRIDE - DATA_NODE_SIZE).expect("the file fills them");
        let size = bytes.len() as u32;
        let fields = [2, version, 0o100_755, 0, file.len() as u32, 0, 0, 0, offset, size, size, 0];
        let head = node(0xE002, DATA_NODE_SIZE + bytes.len(), &fields);
        image.extend([&head, &words(&[crc(bytes), crc(&head)]), bytes].concat());
    }
    image
}

/// A YAFFS2 for pages of this size, as `mkyaffs2image` makes it. It holds `/linuxrc`, in `pages` pages.
pub fn yaffs2(page_size: usize, pages: usize) -> Vec<u8> {
    let file = noise(page_size * pages);
    let mut header = [&words(&[1, 1]), &b"\xFF\xFFlinuxrc\0"[..]].concat();
    header.resize(292, 0);
    header.extend(words(&[file.len() as u32]));
    header.resize(page_size, 0xFF);
    let chunks = (0..).zip([&header[..]].into_iter().chain(file.chunks(page_size))).map(|(part, page)| {
        let mut chunk =
            [page, &words(&[0x1000, 257, part, if part == 0 { 0xFFFF } else { page_size as u32 }])].concat();
        chunk.resize(page_size + page_size / 32, 0xFF);
        chunk
    });
    chunks.flatten().collect()
}
