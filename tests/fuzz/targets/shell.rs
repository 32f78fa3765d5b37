//! Keys typed at the prompt, and the scripts that they make.

#![no_main]

use stepstone_shell::{Editor, Host, State, Status, Terminal, Words, expression};

/// Ctrl-C is pressed after this many commands.
const PATIENCE: u32 = 200;

struct Screen;

impl Terminal for Screen {
    fn show(&mut self, _: &[u8]) {}
}

/// Every short variable holds the whole script, which the command `r` runs.
struct Mirror<'a> {
    state: State,
    text: &'a str,
    commands: u32,
}

impl Host for Mirror<'_> {
    const HAS_CONTROL_FLOW: bool = true;

    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    fn variable(&self, name: &str) -> Option<&str> {
        (name.len() < 3).then_some(self.text)
    }

    fn set_local(&mut self, name: &str, _: &str) -> Status {
        if name.len() < 9 { Status::Success } else { Status::FAILED }
    }

    fn execute(&mut self, words: &Words) -> Status {
        let all: Vec<_> = words.iter().collect();
        assert_eq!(all.len(), words.count());
        _ = (stepstone_io::number::milliseconds(all[0]), stepstone_shell::split_suffix(all[0]));
        match all[0] {
            "r" => stepstone_shell::run(self, self.text.as_bytes()).unwrap_or(Status::FAILED),
            "t" if expression::test(&all[1..], &mut |_| true) != Ok(true) => Status::No,
            "f" => Status::FAILED,
            _ => Status::Success,
        }
    }

    fn is_interrupted(&mut self) -> bool {
        self.commands += 1;
        self.commands > PATIENCE
    }
}

fn run(script: &[u8]) {
    let text = &String::from_utf8_lossy(script);
    _ = stepstone_shell::run(&mut Mirror { state: State::default(), text, commands: 0 }, script);
}

libfuzzer_sys::fuzz_target!(|keys: &[u8]| {
    run(keys);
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
            line.map(str::as_bytes).map(run).ok();
            editor.begin("> ", &mut Screen);
        }
    }
});
