//! Device trees, which the loader copies with the command line and memory filled in.

#![no_main]

use stepstone_formats::image::device_tree_length;
use stepstone_formats::linux::{Facts, device_tree};
use stepstone_formats::load::Span;

const HEADER_LEN: u32 = 40;
const NO_RESERVATIONS: [u8; 16] = [0; 16];
const NAMES: &[u8] = b"bootargs\0reg\0device_type\0#address-cells\0#size-cells\0linux,initrd-start\0";

libfuzzer_sys::fuzz_target!(|input: (u16, Option<(u8, u32)>, &[u8])| {
    let (room, damage, nodes) = input;
    let start = HEADER_LEN + NO_RESERVATIONS.len() as u32;
    let (length, names) = (nodes.len() as u32, NAMES.len() as u32);
    let mut header =
        [0xd00d_feed, start + length + names, start, start + length, HEADER_LEN, 17, 16, 0, names, length];
    if let Some((field, value)) = damage {
        header[usize::from(field) % header.len()] = value;
    }
    let tree = [header.map(u32::to_be_bytes).as_flattened(), &NO_RESERVATIONS, nodes, NAMES].concat();
    let facts =
        Facts { ram: stepstone_fuzz::FREE_RAM, command_line: "a=b", initrd: Span::new(0x3300_0000, 5) };
    let mut copy = vec![0; room.into()];
    if let Some(length) = device_tree::write(&facts, &tree, &mut copy) {
        assert_eq!(device_tree_length(&copy[..length as usize]), Some(length));
    }
});
