//! The files of `env import`.

#![no_main]

use stepstone_storage::settings::exchange::{Format, export, import};
use stepstone_storage::settings::{SIZE, Settings};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for format in [Format::Text, Format::Binary, Format::Checked] {
        let (mut settings, mut again, mut copy) = (Settings::new(), Settings::new(), [0; SIZE]);
        _ = import(&mut settings, file, format, &|_| true);
        export(&settings, &mut copy, Format::Binary, &|_| true)
            .expect("what fits the settings fits their size");
        import(&mut again, &copy, Format::Binary, &|_| true).expect("what was exported can be imported");
        assert!(settings.iter().eq(again.iter()));
    }
});
