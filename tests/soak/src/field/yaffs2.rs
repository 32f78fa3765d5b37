//! A YAFFS2 image of some files in one folder. Debian has no program that makes one.

const PAGE: usize = 2048;
const SPARE: usize = 64;
const FILE: u32 = 1;
const TOP_FOLDER: u32 = 1;
const FIRST_OBJECT: u32 = 257;
const SEQUENCE_NUMBER: u32 = 0x1000;
const MODE: u32 = 0o100_755;

/// Each file is a page that describes it, and then its pages. The spare bytes say which is which.
pub(super) fn image(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut image = Vec::new();
    for (object, (name, bytes)) in (FIRST_OBJECT..).zip(files) {
        let header = header(name, bytes.len() as u32);
        for (part, page) in (0..).zip([&header[..]].into_iter().chain(bytes.chunks(PAGE))) {
            let count = if part == 0 { 0xFFFF } else { page.len() as u32 };
            let start = image.len();
            image.extend(page);
            image.resize(start + PAGE, 0xFF);
            image.extend([SEQUENCE_NUMBER, object, part, count].map(u32::to_le_bytes).as_flattened());
            image.resize(start + PAGE + SPARE, 0xFF);
        }
    }
    image
}

fn header(name: &str, size: u32) -> Vec<u8> {
    const NAME_END: usize = 266;
    let mut header =
        [&FILE.to_le_bytes()[..], &TOP_FOLDER.to_le_bytes(), &[0xFF; 2], name.as_bytes()].concat();
    header.resize(NAME_END, 0);
    header.extend([0xFF; 2]);
    // The owner, the group and three times come between these two.
    header.extend([MODE, 0, 0, 0, 0, 0, size].map(u32::to_le_bytes).as_flattened());
    header
}
