//! Reset to Linux, for every loader side by side.

pub mod features;
pub mod system;

use crate::barebox::Form;
use crate::conditions::Conditions;
use crate::console::{COUNTDOWN, expect};
use crate::loaders::{Habit, Loader};
use crate::phases::{self, Boot};
use crate::table::{Report, ms, percent, times};
use crate::{Linux, barebox, firmware, limits};
use anyhow::{Error, Result};
use std::time::Duration;
use stepstone_board_tests::{Setup, kernels};
use stepstone_shell::PROMPT;
use stepstone_sim::{Key, NandPart, Until};

const MIB: usize = 1 << 20;
/// A minimal Linux 6.1, and the vendor's 2.6.32.
const SMALL_ZIMAGE: usize = 1_260_000;
const VENDOR_ZIMAGE: usize = 2_329_980;

/// Reset to the unpacked reference kernel by phase. Returns the boots, for the chart.
pub fn reference(report: &mut Report, loaders: &[Loader], linux: &Linux) -> Result<Vec<(String, Boot)>> {
    let note = format!(
        "Milliseconds on a K9F1G08. Stepstone gets the Image ({} bytes) as `stepstone image` packs it ({}); the \
         peers get the zImage ({}), which unpacks itself. barebox is also tried with the plain Image, which has no \
         checksum, and its row names the quickest form. A peer's checks, if any, count as kernel read or hand-over.",
        linux.image.len(),
        linux.packed.len(),
        linux.zimage.len()
    );
    let columns = [&["Loader"], &phases::NAMES[..], &["Total", "Stepstone is"]].concat();
    report.table("Reset to the first instruction of the unpacked reference kernel", &note, &columns);
    let mut boots: Vec<(String, Boot)> = Vec::new();
    for loader in loaders {
        let boot = unpacked(loader, Conditions::USUAL, linux)?;
        let ratio = boots.first().map_or(String::new(), |(_, ours)| times(boot.total(), ours.total()));
        report.row(
            &[vec![boot.label(&loader.name)], boot.phases.map(ms).into(), vec![ms(boot.total()), ratio]]
                .concat(),
        );
        boots.push((loader.name.clone(), boot));
    }
    Ok(boots)
}

/// Reset to the unpacked reference kernel, from the quickest form of it that the loader boots.
pub fn unpacked(loader: &Loader, conditions: Conditions, linux: &Linux) -> Result<Boot> {
    let measure = |forms, kernel| quickest(loader, forms, conditions, kernel, Some(&linux.image));
    match loader.habit {
        Habit::Ours => measure(Form::OF_IMAGE, &linux.packed),
        Habit::Barebox(_) => {
            quicker(measure(Form::OF_ZIMAGE, &linux.zimage), measure(Form::OF_IMAGE, &linux.image))
        }
        _ => measure(Form::OF_ZIMAGE, &linux.zimage),
    }
}

/// One boot, or for barebox the quicker of its two `forms` for this kernel.
fn quickest(
    loader: &Loader,
    forms: [Form; 2],
    conditions: Conditions,
    kernel: &[u8],
    unpacked: Option<&[u8]>,
) -> Result<Boot> {
    if !matches!(loader.habit, Habit::Barebox(_)) {
        return phases::measure(loader, conditions, kernel, unpacked);
    }
    let [first, second] = forms.map(|form| {
        let loader = Loader { habit: Habit::Barebox(form), ..loader.clone() };
        let boot = phases::measure(&loader, conditions, kernel, unpacked)
            .inspect_err(|error| complain(&format!("{}, {}", loader.name, form.name()), error))?;
        Ok(Boot { form: unpacked.and(Some(form.name())), ..boot })
    });
    quicker(first, second)
}

fn quicker(first: Result<Boot>, second: Result<Boot>) -> Result<Boot> {
    std::cmp::min_by_key(first, second, |boot| boot.as_ref().map_or(Duration::MAX, Boot::total))
}

/// What the kernel's form and the chip change for Stepstone.
pub fn forms(report: &mut Report, ours: &Loader, linux: &Linux) -> Result<()> {
    let usual = Conditions::USUAL;
    let boards = [usual, Conditions { worn: true, ..usual }, Conditions { part: NandPart::K9F1208, ..usual }];
    report.table(
        "Stepstone with each form of the reference kernel",
        "Milliseconds from reset to the unpacked kernel. Each form is stored as a uImage, with a CRC. On worn flash \
         this is the first boot, which also refreshes the worn blocks.",
        &["Form", "Bytes", "K9F1G08", "K9F1G08, worn", "K9F1208"],
    );
    let unpacked =
        [("plain Image", kernels::uimage(&linux.image)), ("zImage, not repacked", linux.zimage.clone())];
    for (name, file) in kernels::packed_forms(&linux.image).into_iter().chain(unpacked) {
        let mut row = vec![name.to_owned(), file.len().to_string()];
        for conditions in boards {
            row.push(ms(phases::measure(ours, conditions, &file, Some(&linux.image))?.total()));
        }
        report.row(&row);
    }
    Ok(())
}

/// Reset to the unpacked kernel, where every loader is handed the same zImage.
pub fn from_zimages(report: &mut Report, loaders: &[Loader], zimages: &[(String, Vec<u8>)]) -> Result<()> {
    let note = "Milliseconds on a K9F1G08, and in brackets how many times as fast Stepstone is. Each loader is given \
                the zImage, and stores it as it does by default, so Stepstone repacks it.";
    report.table("From a zImage to its unpacked kernel", note, &header("zImage", loaders));
    for (name, zimage) in zimages {
        let linux = Linux::from_zimage(zimage.clone())?;
        compare(report, format!("{name}, {:.2} MB", zimage.len() as f64 / 1e6), loaders, |loader| {
            let file = if loader.habit == Habit::Ours { &linux.packed } else { zimage };
            quickest(loader, Form::OF_ZIMAGE, Conditions::USUAL, file, Some(&linux.image))
        });
    }
    Ok(())
}

pub fn zimage(loader: &Loader, conditions: Conditions, length: usize) -> Result<Boot> {
    quickest(loader, Form::OF_ZIMAGE, conditions, &kernels::zimage(length), None)
}

/// Reset to the entry of the same zImage, on every chip and size.
pub fn same_zimage(report: &mut Report, loaders: &[Loader]) {
    let note = "Milliseconds, and in brackets how many times as fast Stepstone is. Worn flash has two bad blocks \
                and a flipped bit in 1% of sectors, so Stepstone's time there includes refreshing blocks. \
                \"Damaged\" means that the loader entered a kernel that differs \
                from the file.";
    report.table("Reset to the entry of the same zImage", note, &header("Case", loaders));
    let usual = Conditions::USUAL;
    let mut cases = vec![];
    for length in [MIB, SMALL_ZIMAGE, VENDOR_ZIMAGE, 7 * MIB / 2, 5 * MIB - 4096] {
        cases.push(("K9F1G08".to_owned(), usual, length));
    }
    for part in [NandPart::K9F1208, NandPart::K9F2G08, NandPart::K9K8G08] {
        cases.push((format!("{part:?}"), Conditions { part, ..usual }, VENDOR_ZIMAGE));
    }
    cases.push(("K9F1G08, loader in NOR".into(), Conditions { from_nor: true, ..usual }, VENDOR_ZIMAGE));
    for part in [NandPart::K9F1G08, NandPart::K9F1208] {
        cases.push((format!("{part:?}, worn"), Conditions { part, worn: true, ..usual }, VENDOR_ZIMAGE));
    }
    for (name, conditions, length) in cases {
        let case = format!("{name}, {:.2} MB", length as f64 / 1e6);
        compare(report, case, loaders, |loader| zimage(loader, conditions, length));
    }
}

/// The main comparisons again, in case the estimated bus costs are far off.
pub fn sensitivity(report: &mut Report, loaders: &[Loader], linux: &Linux) {
    let note =
        "Milliseconds on a K9F1G08. NAND strobes and busy times come from data sheets and stay as they are.";
    report.table("With the estimated bus costs halved and doubled", note, &header("Case", loaders));
    for bus_cost_percent in [50, 200] {
        let conditions = Conditions { bus_cost_percent, ..Conditions::USUAL };
        let case = |kernel| format!("{bus_cost_percent}%, {kernel}");
        compare(report, case("2.33 MB zImage"), loaders, |loader| zimage(loader, conditions, VENDOR_ZIMAGE));
        compare(report, case("reference kernel, unpacked"), loaders, |loader| {
            unpacked(loader, conditions, linux)
        });
    }
}

fn header(first: &str, loaders: &[Loader]) -> Vec<String> {
    [first.to_owned()].into_iter().chain(loaders.iter().map(|loader| loader.name.clone())).collect()
}

/// One row. The first loader is ours.
fn compare(report: &mut Report, case: String, loaders: &[Loader], boot: impl Fn(&Loader) -> Result<Boot>) {
    let (mut row, mut ours) = (vec![case], None);
    for loader in loaders {
        row.push(match (boot(loader), ours) {
            (Ok(boot), Some(ours)) => {
                boot.label(&format!("{} ({})", ms(boot.total()), times(boot.total(), ours)))
            }
            (Ok(boot), None) => ms(*ours.insert(boot.total())),
            (Err(error), _) => {
                complain(&loader.name, &error);
                error.to_string()
            }
        });
    }
    report.row(&row);
}

fn complain(name: &str, error: &Error) {
    eprintln!("{name}: {}", error.root_cause().to_string().lines().next().unwrap_or_default());
}

/// How close the kernel read comes to what the NAND bus can deliver.
pub fn ceiling(report: &mut Report, ours: &Loader) -> Result<()> {
    let note = "A 2.33 MB zImage, with ECC and bad-block checks. The ceiling is the chip's fetch time plus \
                every data and spare byte at the strobe in use, with nothing for the SoC's own bus.";
    report.table(
        "Kernel read",
        note,
        &["Chip and kernel", "Time, ms", "MB/s", "Ceiling, ms", "Share of the ceiling"],
    );
    let factory = &Loader { habit: Habit::Bare, ..ours.clone() };
    let forms = [("as `install` stores it, with a CRC", ours), ("bare, as the factory burns it", factory)];
    for (part, (form, loader)) in
        [NandPart::K9F1G08, NandPart::K9F1208].into_iter().flat_map(|part| forms.map(|form| (part, form)))
    {
        let time = zimage(loader, Conditions { part, ..Conditions::USUAL }, VENDOR_ZIMAGE)?.reading;
        let ceiling = limits::nand_read(part, VENDOR_ZIMAGE);
        let rate = format!("{:.1}", VENDOR_ZIMAGE as f64 / 1e6 / time.as_secs_f64());
        report.row(&[format!("{part:?}, {form}"), ms(time), rate, ms(ceiling), percent(ceiling, time)]);
    }
    Ok(())
}

/// Reset to `main` and to the prompt, with the size of each loader.
pub fn start_up(report: &mut Report, loaders: &[Loader]) -> Result<()> {
    let note = "Milliseconds, with a key held and saved settings. A prompt counts when its last character has crossed the line at \
                115200 baud, after the boot log. The answer is to `version`, typed at that prompt. The peers are \
                timed only to their countdown, which comes before their prompt.";
    report.table(
        "Reset to the prompt",
        note,
        &["Loader", "To the Rust main", "To the prompt", "To a first answer", "Stepstone is"],
    );
    let main = firmware().symbol("stepstone_main").expect("the loader has a main");
    let mut first = None;
    let saved = |part| Setup::new(part).set("nand_ecc", "hard");
    for (name, setup) in [
        ("NAND", saved(NandPart::K9F1G08)),
        ("small-page NAND", saved(NandPart::K9F1208)),
        ("NOR", saved(NandPart::K9F1G08).in_nor()),
        ("NAND, before any settings are saved", Setup::default()),
    ] {
        let mut board = setup.start();
        board.press(Key::K1);
        board.run(&Until::after(Duration::from_secs(1)).pc(main))?;
        let to_main = board.now();
        board.wait_for(PROMPT);
        let to_prompt = board.now();
        board.send("version\r");
        board.wait_for(PROMPT);
        first.get_or_insert(board.now());
        let times = [to_main, to_prompt, board.now()].map(ms);
        report.row(&[&[format!("Stepstone from {name}")], &times[..], &[String::new()]].concat());
    }
    for loader in loaders.iter().filter(|loader| matches!(loader.habit, Habit::UBoot | Habit::Barebox(_))) {
        let mut board = loader.setup(Conditions::USUAL).start();
        if matches!(loader.habit, Habit::Barebox(_)) {
            barebox::prepare(&mut board)?;
            board.power_cycle();
        }
        let reset = board.now();
        expect(&mut board, COUNTDOWN)?;
        let time = board.now() - reset;
        let ratio = times(time, first.unwrap_or_default());
        report.row(&[
            format!("{}, to its countdown", loader.name),
            String::new(),
            ms(time),
            String::new(),
            ratio,
        ]);
    }
    Ok(())
}
