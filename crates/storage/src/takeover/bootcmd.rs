//! Whether U-Boot's `bootcmd` can stay.

use super::Origin;
use crate::settings::Settings;

/// Holds an old `bootcmd` that is not in use.
pub(super) const OLD_BOOTCMD: &str = "old_bootcmd";

/// The longest `bootcmd` that is kept.
const LONGEST: usize = 1024;
/// How deeply `run` is followed.
const DEPTH: u32 = 8;

/// How the commands start that together do no more than `bootnand`. The last is the TQ2440's.
const PLAIN: [&str; 5] = ["nand read", "nboot", "bootm", "bootz", "boot_zImage"];

/// The words that come before a command.
const KEYWORDS: [&str; 8] = ["if", "then", "elif", "else", "while", "until", "do", "!"];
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
    let can_run = can_run(&old, settings, is_command, DEPTH);
    // `bootnand` does the same sooner, so such a line stays only where somebody may have written it.
    let is_redundant = is_plain && !(can_run && has_shell && origin == Some(Origin::UBoot));
    if is_redundant || (can_run && settings.set("bootcmd", &old).is_ok()) {
        settings.remove(OLD_BOOTCMD);
    }
}

/// The commands of a script. Quotes are not heeded: in a boot script, they hold more commands or plain words.
fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.split([';', '&', '|', '\n']).map(str::trim_ascii).filter(|command| !command.is_empty())
}

fn can_run(script: &str, settings: &Settings, is_command: &dyn Fn(&str) -> bool, depth: u32) -> bool {
    commands(script).all(|command| {
        let mut words = command.split_ascii_whitespace().skip_while(|word| KEYWORDS.contains(word));
        match words.next() {
            // A variable that is not set yet is one that the script sets.
            Some("run") => words
                .filter_map(|name| settings.get(name))
                .all(|inner| depth > 0 && can_run(inner, settings, is_command, depth - 1)),
            Some(word) => NO_COMMAND.contains(&word) || word.contains(['=', '$']) || is_command(word),
            None => true,
        }
    })
}
