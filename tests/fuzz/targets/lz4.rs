//! LZ4 frames.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: (stepstone_fuzz::Delivery, &[u8])| {
    stepstone_fuzz::unpack(stepstone_fast::unpack::lz4, &[0x04, 0x22, 0x4d, 0x18], input.0, input.1);
});
