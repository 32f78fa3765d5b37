//! zImage and uImage files, from their headers to the hand-over.

#![no_main]

use stepstone_fast::crc::crc32;
use stepstone_formats::image::uimage::{Compression, Contents, Header};
use stepstone_formats::load::{self, Companions, Origin, Span};
use stepstone_fuzz::{FREE_RAM, with_file_in_ram};

/// Load address, entry and size, each as a difference from the sound value, then type and compression.
type Wrapping = (u32, u32, u32, u8, u8);

libfuzzer_sys::fuzz_target!(|input: (Option<Wrapping>, bool, u16, u16, &[u8])| {
    let (wrapping, from_flash, place, initrd, payload) = input;
    let mut file = payload.to_vec();
    if let Some((load, entry, size, contents, compression)) = wrapping {
        let mut header = Header::for_kernel("fuzz", payload);
        header.load ^= load;
        header.entry = header.load ^ entry;
        header.size ^= size;
        header.data_crc = crc32(payload.get(..header.size as usize).unwrap_or(payload));
        (header.contents, header.compression) = (Contents(contents), Compression(compression));
        file.splice(..0, header.to_bytes());
    }
    let address = FREE_RAM.start + u32::from(place) * 960;
    let initrd = Span::new(FREE_RAM.start + u32::from(initrd) * 1024, initrd.into());
    with_file_in_ram(address, &file, |memory| {
        let mut flash = &file[..];
        let in_ram = Origin::Ram { address, length: Some(file.len() as u32) };
        let origin = if from_flash { Origin::Flash(&mut flash) } else { in_ram };
        let kernel = load::kernel(memory, origin, Companions { initrd, ..Companions::default() });
        if let Ok(start) = kernel.and_then(|kernel| kernel.prepare(memory, FREE_RAM, "console=ttySAC0")) {
            assert!(
                FREE_RAM.contains(Span::new(start.entry, 1)) && start.initrd.len() >= initrd.len().min(1)
            );
        }
    });
});
