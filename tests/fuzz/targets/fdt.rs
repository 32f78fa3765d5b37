//! Device trees and values, as the `fdt` command reads and changes them.

#![no_main]

use stepstone_formats::fdt::value::{self, Notation};
use stepstone_formats::fdt::{Editor, Item};
use stepstone_io::text::Shown;

const HEADER_LEN: u32 = 40;
const NAMES: &[u8] = b"a\0reg\0";
const SPARE: u32 = 64;

type Change<'a> = (u8, &'a str, &'a str, &'a str);

libfuzzer_sys::fuzz_target!(|input: (Option<(u8, u32)>, Vec<Change>, &[u8])| {
    let (damage, changes, inside) = input;
    let tokens = [&[0, 0, 0, 1, 0, 0, 0, 0], inside, &[0, 0, 0, 2, 0, 0, 0, 9]].concat();
    let (length, names) = (tokens.len() as u32, NAMES.len() as u32);
    let end = HEADER_LEN + length;
    let mut header =
        [0xd00d_feed, end + names + SPARE, HEADER_LEN, end, HEADER_LEN, 17, 16, 0, names, length];
    if let Some((field, value)) = damage {
        header[usize::from(field) % header.len()] = value;
    }
    let mut bytes = [header.map(u32::to_be_bytes).as_flattened(), &tokens, NAMES, &[0; 256]].concat();
    let Ok(mut editor) = Editor::new(&mut bytes) else { return };
    for (kind, path, name, text) in changes {
        let mut value = Vec::new();
        _ = value::parse(text.split(','), &mut |piece| value.extend_from_slice(piece));
        _ = match kind % 5 {
            0 => editor.set(path, name, &value),
            1 => editor.make_node(path, name),
            2 => editor.remove(path, Some(name)),
            3 => editor.remove(path, None),
            _ => editor.resize(text.len() * 16),
        };
        for (_, token) in editor.tree().expect("no change damages a sound tree").root().tokens() {
            if let Item::Property(_, value) = token.item {
                _ = Shown(Notation(value)).to_string();
            }
        }
    }
});
