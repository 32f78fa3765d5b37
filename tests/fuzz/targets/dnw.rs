//! DNW frames: only one that the sender would have made is accepted.

#![no_main]

use stepstone_transfer::dnw::{self, Header};

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let Some((&header, rest)) = stream.split_first_chunk() else { return };
    let Ok(header) = Header::parse(header) else { return };
    let Some((data, rest)) = rest.split_at_checked(header.length as usize) else { return };
    let Some(&trailer) = rest.first_chunk() else { return };
    let frame: Vec<u8> = dnw::frame(header.address, data).expect("it has data").collect();
    assert_eq!(dnw::verify(data, trailer).is_ok(), stream.starts_with(&frame));
});
