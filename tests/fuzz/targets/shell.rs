//! Keys typed at the prompt, and the scripts that they make.

#![no_main]

use stepstone_shell::{self as shell, Editor, Script, Terminal, Words};

struct Screen;

impl Terminal for Screen {
    fn show(&mut self, _: &[u8]) {}
}

fn run(text: &str) {
    let mut words = Words::default();
    let Ok(mut script) = Script::new(text, &mut words) else { return };
    let mut commands = 0;
    while let Ok(true) = script.next(commands % 3 != 0, &|name| (name.len() < 3).then_some(text), &mut words)
    {
        commands += 1;
        assert!(commands <= text.len() + 1);
        for word in (0..words.count()).map(|index| words.get(index).expect("it was counted")) {
            _ = (
                stepstone_io::number::hex(word),
                stepstone_io::number::decimal(word),
                stepstone_io::number::milliseconds(word),
                shell::split_suffix(word),
            );
        }
    }
}

libfuzzer_sys::fuzz_target!(|keys: &[u8]| {
    run(&String::from_utf8_lossy(keys));
    let mut editor = Editor::default();
    editor.begin("> ", &mut Screen);
    for &key in keys {
        if key == b'\t' {
            editor.complete(
                &|_, offer| ["nand", "nboot", "x"].into_iter().for_each(offer),
                true,
                &mut Screen,
            );
        } else if let Some(line) = editor.key(key, &mut Screen) {
            line.map(run).ok();
            editor.begin("> ", &mut Screen);
        }
    }
});
