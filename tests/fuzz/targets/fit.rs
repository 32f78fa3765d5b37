//! FIT images: changes to a signed one, or any bytes at all, from the first check to the hand-over.

#![no_main]

use std::sync::LazyLock;
use stepstone_fit::{Request, Role, check, load};
use stepstone_formats::load::{Companions, Origin, Span};
use stepstone_fuzz::{FREE_RAM, with_file_in_ram};

#[path = "../../board/src/fit.rs"]
#[allow(dead_code)]
mod fit;

const ADDRESS: u32 = 0x3200_0000;
const FILES: [(&str, &[u8]); 2] = [("kernel", b"a kernel"), ("ramdisk", b"an initrd")];

static GENUINE: LazyLock<Vec<u8>> = LazyLock::new(|| fit::signed(&FILES));

/// Where to cut, how many bytes, and what to put there.
type Change<'a> = (u16, u8, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: (bool, bool, Vec<Change>)| {
    let (has_key, from_flash, changes) = input;
    let mut file = GENUINE.clone();
    for (at, cut, bytes) in changes {
        let at = usize::from(at) % (file.len() + 1);
        // Most changes keep the length, since the tree's offsets survive nothing else.
        let cut = if cut < 200 { bytes.len() } else { usize::from(cut - 200) };
        file.splice(at..file.len().min(at + cut), bytes.iter().copied());
    }
    let request = Request { configuration: None, key: has_key.then_some(fit::KEY) };
    if has_key && let Ok(checked) = check(&file, request) {
        let parts = [Role::Kernel, Role::Ramdisk].map(|role| checked.part(role).map(|part| &file[part]));
        assert_eq!(parts, FILES.map(|(_, bytes)| Ok(bytes)), "a forgery has passed");
    }
    with_file_in_ram(ADDRESS, &file, |memory| {
        let mut flash = &file[..];
        let in_ram = Origin::Ram { address: ADDRESS, length: Some(file.len() as u32) };
        let origin = if from_flash { Origin::Flash(&mut flash) } else { in_ram };
        let Ok(kernel) = load(memory, origin, Companions::default(), request) else { return };
        if let Ok(start) = kernel.prepare(memory, FREE_RAM, "console=ttySAC0") {
            let code = memory.get(Span::new(start.entry, 8));
            assert!(!has_key || code.is_some_and(|code| code == FILES[0].1));
        }
    });
});
