//! The install file, as editors save it and as Superboot's users have it.

use fastrand::Rng;
use stepstone_disk::plan::{Action, Error, Fault, MAX_LEN, Plan, Text};

const FILE: &str = "loader = stepstone.bin\nkernel = Linux/zImage é\nbootargs = console=ttySAC0 a=\"b\"\n";
const PLAN: Plan = Plan {
    action: Action::Install,
    loader: Some("stepstone.bin"),
    kernel: Some("Linux/zImage é"),
    root: None,
    bootargs: Some("console=ttySAC0 a=\"b\""),
    beeper: true,
};

#[test]
fn every_encoding_and_line_end_of_notepad_reads_the_same() {
    for line_end in ["\n", "\r\n", "\r", " \t\r\n\r\n  ", " # note\n", "\u{a0}; note\n"] {
        let text = FILE.replace('\n', line_end).replace("kernel =", "KERNEL\t=");
        let marked = format!("\u{feff}{text}");
        let files = [
            text.trim_end().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
        ];
        for file in files {
            assert_eq!(Plan::parse(&file, &mut Text::new()), Ok(PLAN));
        }
    }
}

#[test]
fn superboots_keys_and_comments_in_any_code_page_are_understood() {
    let file = b"#\xd5\xe2\xd0\xd0\r\nUSBMode = No\r\nAction=run\r\nOS = Linux\r\nLowFormat = Yes\r\nVerifyNandWrite = No\r\n\
        Status Type = LED\r\nLinux-BootLoader = a\r\nLinux-Kernel = \"b #c\"\r\nLinux-CommandLine = d=e \r\n\
        Linux-RootFs-InstallImage = f\r\nWindowsCE6-Bootloader = g\r\nuserBinStartAddress=30000000";
    let (loader, kernel, root, bootargs) = (Some("a"), Some("b #c"), Some("f"), Some("d=e"));
    let plan = Plan { action: Action::Run, loader, kernel, root, bootargs, beeper: false };
    assert_eq!(Plan::parse(file, &mut Text::new()), Ok(plan));
}

#[test]
fn a_doubtful_file_is_refused_with_its_line() {
    let cases: [(&[u8], Error); 11] = [
        (b"root = a\r\n\r\nkernal = b", Error::Line(3, Fault::Key)),
        (b"kernel: b", Error::Line(1, Fault::Key)),
        (b"// kernel = b", Error::Line(1, Fault::Key)),
        (b"kernel = a\nLinux-Kernel = b", Error::Line(2, Fault::Repeated)),
        (b"kernel = caf\xe9", Error::Line(1, Fault::Encoding)),
        (b"k\0e\0r\0n\0e\0l\0=\0a\0", Error::Line(1, Fault::Encoding)),
        (b"OS = WindowsCE6", Error::Line(1, Fault::Unsupported)),
        (b"USBMode = Yes", Error::Line(1, Fault::Unsupported)),
        (b"# nothing\nkernel =", Error::Empty),
        (b"action = run\nroot = a", Error::Empty),
        (&[b'#'; MAX_LEN + 1], Error::TooLong),
    ];
    for (file, error) in cases {
        assert_eq!(Plan::parse(file, &mut Text::new()), Err(error));
    }
}

#[test]
fn a_randomly_changed_file_gives_an_error_or_clean_values() {
    let mut random = Rng::with_seed(1);
    let mut text = Text::new();
    for _ in 0..20_000 {
        let mut file = [&b""[..], b"", b"\xff\xfe"][random.usize(..3)].to_vec();
        file.extend(&FILE.as_bytes()[..random.usize(1..FILE.len())]);
        let at = random.usize(..file.len());
        file[at] = random.u8(..);
        if let Ok(plan) = Plan::parse(&file, &mut text) {
            let values: Vec<_> =
                [plan.loader, plan.kernel, plan.root, plan.bootargs].into_iter().flatten().collect();
            assert!(
                !values.is_empty()
                    && values.iter().all(|value| !value.is_empty() && !value.contains(['\0', '\r', '\n']))
            );
        }
    }
}
