//! An SD card for a board with Superboot in its NOR, which has no shell but obeys a file on the card.

use crate::LOADER;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use stepstone_formats::program;
use stepstone_io::text::Shown;

const FOLDER: &str = "images";
const ORDERS: &str = "FriendlyARM.ini";
const IMAGE: &str = "stepstone.bin";

/// Superboot ignores a file that does not open with this.
const FIRST_LINE: &str = "#This line cannot be removed. by FriendlyARM(www.arm9.net)";
/// By this we know a file of ours, which may be replaced.
const SECOND_LINE: &str = "# Written by `stepstone card`.";

/// Fill an SD card so that a board with Superboot in its NOR starts Stepstone
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  stepstone card /media/me/CARD

The card must be FAT32. Put it in the board, set switch S2 to NOR, and run `stepstone backup` or `stepstone flash`.")]
pub struct Card {
    /// Where the card is mounted
    folder: PathBuf,
    /// Have Superboot burn the small loader into NAND, for a board without a serial cable
    #[arg(long)]
    install: bool,
}

impl Card {
    pub fn run(&self) -> Result<()> {
        ensure!(
            self.folder.is_dir(),
            "{} is not a folder; give the place where the card is mounted",
            self.folder.display()
        );
        let folder = named(&self.folder, FOLDER)?;
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let orders = named(&folder, ORDERS)?;
        set_aside(&orders)?;

        let (image, lines) = if self.install {
            // Superboot would write all of the full loader, right over the settings and the kernel.
            let small = program::verify(LOADER).map_err(Shown)?;
            (
                small,
                format!(
                    "Action = Install\nOS = Linux\nVerifyNandWrite = Yes\nLowFormat = No\nLinux-BootLoader = {IMAGE}"
                ),
            )
        } else {
            (
                LOADER,
                format!(
                    "Action = Run\nOS = UserBin\nUserBin-Image = {IMAGE}\nuserBinStartAddress = 30008000"
                ),
            )
        };
        let text = format!("{FIRST_LINE}\n{SECOND_LINE}\nUSBMode = No\n{lines}\n").replace('\n', "\r\n");
        for (path, bytes) in [(named(&folder, IMAGE)?, image), (orders, text.as_bytes())] {
            fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let then = if self.install {
            "Superboot then replaces the loader in NAND"
        } else {
            "Stepstone then runs from RAM"
        };
        eprintln!("Unmount the card, put it in the board, and switch on with S2 set to NOR. {then}.");
        Ok(())
    }
}

/// The entry of `folder` that FAT takes for `name`, in which letter case does not count.
fn named(folder: &Path, name: &str) -> Result<PathBuf> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let found = entries.flatten().find(|entry| entry.file_name().eq_ignore_ascii_case(name));
    Ok(found.map_or(folder.join(name), |entry| entry.path()))
}

/// Keeps the owner's own orders under another name.
fn set_aside(orders: &Path) -> Result<()> {
    if !orders.exists() {
        return Ok(());
    }
    let text = fs::read(orders).with_context(|| format!("cannot read {}", orders.display()))?;
    if !String::from_utf8_lossy(&text).contains(SECOND_LINE) {
        let mut names = (1..).map(|number| orders.with_extension(format!("{number}.old")));
        let kept = names.find(|name| !name.exists()).expect("the numbers never end");
        fs::rename(orders, &kept).with_context(|| format!("cannot rename {}", orders.display()))?;
        eprintln!("The card's own {ORDERS} is kept as {}", kept.display());
    }
    Ok(())
}
