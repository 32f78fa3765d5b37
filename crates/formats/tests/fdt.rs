//! Reading and changing device trees. `make interop` compares the results with `dtc` and U-Boot.

use proptest::prelude::*;
use stepstone_formats::fdt::value::{self, Notation};
use stepstone_formats::fdt::{Editor, Error, Tree};
use stepstone_io::text::Shown;

/// A tree of `size` bytes with nothing but a root, and as much memory again behind it.
fn empty(size: u32) -> Vec<u8> {
    let words = [0xD00D_FEED, size, 56, 72, 40, 17, 16, 0, 0, 16, 0, 0, 0, 0, 1, 0, 2, 9];
    let mut bytes: Vec<u8> = words.into_iter().flat_map(u32::to_be_bytes).collect();
    bytes.resize(2 * size as usize, 0xEE);
    bytes
}

fn sample() -> Vec<u8> {
    let mut bytes = empty(512);
    let mut editor = Editor::new(&mut bytes).unwrap();
    for (parent, name) in [("/", "soc"), ("/soc", "serial@50000000"), ("/soc", "nand"), ("/", "aliases")] {
        editor.make_node(parent, name).unwrap();
    }
    editor.set("/aliases", "bus", b"/soc\0").unwrap();
    editor.set("/soc/serial", "status", b"okay\0").unwrap();
    editor.set("/soc", "status", b"fine\0").unwrap();
    bytes
}

fn parsed(text: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    value::parse(text.split('|'), &mut |piece| bytes.extend(piece)).map(|()| bytes)
}

#[test]
fn a_path_may_start_with_an_alias_and_leave_out_the_unit_address() {
    let bytes = sample();
    let tree = Tree::new(&bytes).unwrap();
    for path in ["/soc/serial@50000000", "/soc//serial/", "bus/serial"] {
        assert_eq!(tree.find(path).unwrap().property("status"), Some(&b"okay\0"[..]), "{path}");
    }
    for path in ["/soc/ser", "/serial", "soc", "/soc/serial@5"] {
        assert_eq!(tree.find(path).err(), Some(Error::NoNode), "{path}");
    }
    let soc = tree.find("bus").unwrap();
    assert_eq!(soc.children().map(|node| node.name()).collect::<Vec<_>>(), ["nand", "serial@50000000"]);
    assert!(soc.child("serial").is_none(), "a child is found by its whole name only");
}

#[test]
fn removing_takes_a_property_or_a_whole_branch_and_nothing_else() {
    let mut bytes = sample();
    let mut editor = Editor::new(&mut bytes).unwrap();
    editor.remove("/soc", Some("status")).unwrap();
    assert_eq!(editor.remove("/soc", Some("status")), Err(Error::NoProperty));
    assert!(editor.tree().unwrap().find("/soc/serial").unwrap().property("status").is_some());
    editor.remove("/soc", None).unwrap();
    assert_eq!(
        editor.tree().unwrap().root().children().map(|node| node.name()).collect::<Vec<_>>(),
        ["aliases"]
    );
    assert_eq!(editor.remove("/", None), Err(Error::IsRoot));
    assert_eq!(editor.make_node("/", "aliases"), Err(Error::Exists));
    assert_eq!(editor.make_node("/", "a/b"), Err(Error::BadName));
}

#[test]
fn a_change_that_does_not_fit_changes_nothing_until_the_tree_is_resized() {
    // The property fits in these 16 spare bytes, but its name does not.
    let mut bytes = empty(88);
    assert_eq!(Editor::new(&mut bytes).unwrap().set("/", "a", b"1"), Err(Error::Full));
    assert_eq!(bytes, empty(88));
    let mut editor = Editor::new(&mut bytes).unwrap();
    assert_eq!(editor.resize(177), Err(Error::Full));
    editor.resize(90).unwrap();
    editor.set("/", "a", b"1").unwrap();
    assert!(bytes[90..].iter().all(|&byte| byte == 0xEE));
}

#[test]
fn values_read_and_show_as_in_a_source_file() {
    for (typed, shown) in [
        ("<1|0x22|33|010>", "<0x00000001 0x00000022 0x00000021 0x00000008>"),
        ("< 1  2 >", "<0x00000001 0x00000002>"),
        ("<|5|>", "<0x00000005>"),
        ("[1|02|abcd|0xef]", "[01 02 ab cd ef]"),
        ("one two|three", "\"one two\", \"three\""),
        ("", "\"\""),
    ] {
        assert_eq!(Shown(Notation(&parsed(typed).unwrap())).to_string(), shown);
    }
    for typed in ["<", "<1", "<1>|2", "<1f>", "<0x100000000>", "[0g]", "[01>"] {
        assert_eq!(parsed(typed), Err(Error::BadValue), "{typed}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_last_value_set_is_the_one_read(
        changes in prop::collection::vec(("[ab]{1,2}", prop::collection::vec(any::<u8>(), 0..9)), 0..12),
    ) {
        let mut bytes = sample();
        let mut editor = Editor::new(&mut bytes).unwrap();
        let mut expected = std::collections::BTreeMap::from([("status", &b"fine\0"[..])]);
        for (name, value) in &changes {
            editor.set("/soc", name, value).unwrap();
            expected.insert(name, value);
        }
        let soc = editor.tree().unwrap().find("/soc").unwrap();
        prop_assert_eq!(soc.properties().count(), expected.len());
        prop_assert_eq!(soc.properties().collect::<std::collections::BTreeMap<_, _>>(), expected);
    }

    #[test]
    fn a_damaged_tree_is_refused_or_stays_sound_when_changed(at in 0..260usize, byte: u8) {
        let mut bytes = sample();
        bytes[at] = byte;
        if let Ok(mut editor) = Editor::new(&mut bytes) {
            _ = (editor.set("/", "model", b"x\0"), editor.remove("/soc/nand", None), editor.make_node("/", "n"));
            prop_assert!(editor.tree().is_ok());
        }
    }
}
