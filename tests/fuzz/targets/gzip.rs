//! gzip members.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: (stepstone_fuzz::Delivery, &[u8])| {
    stepstone_fuzz::unpack(stepstone_fast::unpack::gzip, &[0x1f, 0x8b, 0x08], input.0, input.1);
});
