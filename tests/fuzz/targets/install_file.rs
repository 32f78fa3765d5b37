//! The install file on an SD card.

#![no_main]

use stepstone_disk::plan::Plan;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(plan) = Plan::parse(file, |name| name.len() == 1) {
        let paths =
            [plan.image, plan.loader, plan.kernel, plan.initrd, plan.device_tree, plan.program, plan.root];
        assert!(paths.iter().flatten().all(|path| !path.is_empty()));
        for value in paths.into_iter().flatten().chain(plan.settings.into_iter().map(|(_, value)| value)) {
            assert!(!value.contains(['\0', '\r', '\n']));
        }
    }
});
