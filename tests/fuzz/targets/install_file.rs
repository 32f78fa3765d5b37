//! The install file on an SD card.

#![no_main]

use stepstone_disk::plan::{Plan, Text};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(plan) = Plan::parse(file, &mut Text::new()) {
        assert!(plan.loader.or(plan.kernel).or(plan.root).is_some());
        for value in [plan.loader, plan.kernel, plan.root, plan.bootargs].into_iter().flatten() {
            assert!(!value.is_empty() && !value.contains(['\0', '\r', '\n']));
        }
    }
});
