//! The install file, as editors save it and as Superboot's users have it.

use fastrand::Rng;
use stepstone_disk::plan::{Action, Error, Fault, MAX_LEN, Plan};

const FILE: &str = "loader = stepstone.bin\nkernel = Linux/zImage é\nbootargs = console=ttySAC0 a=\"b\"\n";

fn parse(file: impl AsRef<[u8]>) -> Result<Plan, Error> {
    Plan::parse(file.as_ref(), |name| ["bootcmd", "bootdelay"].contains(&name))
}

fn settings(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn every_encoding_and_line_end_of_notepad_reads_the_same() {
    let plan = Plan {
        loader: Some("stepstone.bin".into()),
        kernel: Some("Linux/zImage é".into()),
        settings: settings(&[("bootargs", "console=ttySAC0 a=\"b\"")]),
        ..Plan::default()
    };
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
            assert_eq!(parse(file).as_ref(), Ok(&plan));
        }
    }
}

#[test]
fn quotes_of_any_kind_around_a_value_never_reach_linux() {
    for (open, close) in [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('„', '“'), ('”', '”')]
    {
        let plan =
            parse(format!("kernel = {open}a #b{close}\nbootargs = {open}c=d ; e{close} # it's a note"))
                .unwrap();
        assert_eq!(
            (plan.kernel.as_deref(), plan.settings),
            (Some("a #b"), settings(&[("bootargs", "c=d ; e")]))
        );
    }
    let plan = parse("kernel = Tom’s kernel # note\nbootargs = 'a=“b c”'").unwrap();
    assert_eq!(
        (plan.kernel.as_deref(), plan.settings),
        (Some("Tom’s kernel"), settings(&[("bootargs", "a=\"b c\"")]))
    );
}

#[test]
fn a_known_setting_stands_anywhere_and_any_other_under_its_heading() {
    let plan =
        parse("BootDelay = -2\n[ Settings ] # ours\nSerial_No = 7\nbootcmd = run a; run b\nold =\nslots = 2")
            .unwrap();
    let expected = [("bootdelay", "-2"), ("Serial_No", "7"), ("bootcmd", "run a; run b"), ("old", "")];
    assert_eq!((plan.settings, plan.two_slots), (settings(&expected), Some(true)));
}

#[test]
fn superboots_file_gives_the_lines_of_the_system_that_it_chooses() {
    let file = |system: &str| {
        let rest = format!(
            "USBMode = No\r\nAction=run\r\nLowFormat = Yes\r\nVerifyNandWrite = No\r\nStatus Type = LED\r\n\
             Linux-BootLoader = a\r\nLinux-Kernel = \"b #c\"\r\nLinux-CommandLine = d=e \r\n\
             Linux-RootFs-InstallImage = f\r\nWindowsCE6-Bootloader = g\r\nUserBin-Bootloader = h\r\n\
             UserBin-Image = i\r\nuserBinStartAddress=30000000\r\nOS = {system} #"
        );
        [b"#\xd5\xe2\xd0\xd0\r\n", rest.as_bytes(), b"\xd5\xe2"].concat()
    };
    let both = Plan { action: Action::Run, loader_is_optional: true, quiet: true, ..Plan::default() };
    let [a, b, f, h, i] = ["a", "b #c", "f", "h", "i"].map(|path| Some(path.into()));
    let linux =
        Plan { loader: a, kernel: b, root: f, settings: settings(&[("bootargs", "d=e")]), ..both.clone() };
    assert_eq!(parse(file("Linux")), Ok(linux));
    assert_eq!(
        parse(file("userbin")),
        Ok(Plan { loader: h, program: i, address: Some(0x3000_0000), ..both })
    );
}

#[test]
fn a_doubtful_file_is_refused_with_its_line() {
    let cases: &[(&[u8], Error)] = &[
        (b"root = a\r\n\r\nkernal = b", Error::Line(3, Fault::Key)),
        (b"kernel: b", Error::Line(1, Fault::Key)),
        (b"// kernel = b", Error::Line(1, Fault::Key)),
        (b"[settings]\n[other]\nmine = 1", Error::Line(3, Fault::Key)),
        (b"kernel = a\nLinux-Kernel = b", Error::Line(2, Fault::Repeated)),
        (b"bootdelay = 1\nBOOTDELAY = 2", Error::Line(2, Fault::Repeated)),
        (b"kernel = caf\xe9", Error::Line(1, Fault::Encoding)),
        (b"k\0e\0r\0n\0e\0l\0=\0a\0", Error::Line(1, Fault::Encoding)),
        (b"bootargs = 'a b", Error::Line(1, Fault::Quote)),
        (b"bootargs = \"", Error::Line(1, Fault::Quote)),
        (b"bootcmd = run a ; run b", Error::Line(1, Fault::Semicolon)),
        (b"OS = WindowsCE6", Error::Line(1, Fault::Expected("Linux or UserBin"))),
        (b"USBMode = Yes", Error::Line(1, Fault::Expected("No"))),
        (b"slots = 3", Error::Line(1, Fault::Expected("1 or 2"))),
        (b"image = a\nroot = b", Error::Clash("image", "root")),
        (b"dtb = a\nroot = b", Error::Needs("dtb", "kernel")),
        (b"# nothing\nkernel =", Error::Empty),
        (b"action = run\nroot = a", Error::Empty),
        (&[b'#'; MAX_LEN + 1], Error::TooLong),
    ];
    for (file, error) in cases {
        assert_eq!(parse(file), Err(*error));
    }
}

#[test]
fn a_randomly_changed_file_gives_an_error_or_clean_values() {
    let mut random = Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut file = [&b""[..], b"", b"\xff\xfe"][random.usize(..3)].to_vec();
        file.extend(&FILE.as_bytes()[..random.usize(1..FILE.len())]);
        let at = random.usize(..file.len());
        file[at] = random.u8(..);
        if let Ok(plan) = parse(file) {
            let paths = [plan.loader, plan.kernel].into_iter().flatten();
            let values: Vec<_> = paths.chain(plan.settings.into_iter().map(|(_, value)| value)).collect();
            assert!(
                !values.is_empty()
                    && values.iter().all(|value| !value.is_empty() && !value.contains(['\0', '\r', '\n']))
            );
        }
    }
}
