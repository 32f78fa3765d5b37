//! Whether U-Boot's `bootcmd` can stay.

use super::Origin;
use crate::boot_script::{all_pass, commands};
use crate::settings::Settings;

/// Holds an old `bootcmd` that is not in use.
pub(super) const OLD_BOOTCMD: &str = "old_bootcmd";

/// The longest `bootcmd` that is kept.
const LONGEST: usize = 1024;

/// How the commands start that together do no more than `bootnand`. The last is the TQ2440's.
const PLAIN: [&str; 5] = ["nand read", "nboot", "bootm", "bootz", "boot_zImage"];

/// The words that open a line without a command.
const NO_COMMAND: [&str; 3] = ["fi", "done", "for"];

/// Makes the old `bootcmd` ours if the shell can run it. `has_shell` says whether NAND has room for that shell.
pub(super) fn adopt(
    settings: &mut Settings,
    origin: Option<Origin>,
    is_command: &dyn Fn(&str) -> bool,
    has_shell: bool,
) {
    if origin == Some(Origin::Superboot) {
        // It saves this for a U-Boot that it might have installed. No user chose it.
        settings.set_if_room("bootdelay", "0");
    }
    let Some(Ok(old)) = settings.get(OLD_BOOTCMD).map(heapless::String::<LONGEST>::try_from) else { return };
    let is_plain = commands(&old).all(|command| PLAIN.iter().any(|start| command.starts_with(start)));
    let can_run = all_pass(&old, settings, &mut |word, _| {
        NO_COMMAND.contains(&word) || word.contains(['=', '$']) || is_command(word)
    });
    // `bootnand` does the same sooner, so such a line stays only where somebody may have written it.
    let is_redundant = is_plain && !(can_run && has_shell && origin == Some(Origin::UBoot));
    if is_redundant || (can_run && settings.set("bootcmd", &old).is_ok()) {
        settings.remove(OLD_BOOTCMD);
    }
}
