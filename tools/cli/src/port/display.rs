//! Notes and progress bars on standard error. The bars show only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use stepstone_remote::Event;

#[derive(Default)]
pub struct Display {
    bar: Option<ProgressBar>,
}

impl Display {
    pub fn show(&mut self, event: Event) {
        match event {
            Event::Note(text) => {
                self.bar = None;
                eprintln!("{text}");
            }
            Event::Progress { step, done, total } => {
                self.bar.take_if(|bar| bar.message() != step);
                self.bar.get_or_insert_with(|| bar(step, total)).set_position(done);
            }
        }
    }
}

fn bar(step: String, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>4}")
        .expect("the template is valid");
    ProgressBar::new(total).with_style(style).with_message(step).with_finish(ProgressFinish::AndClear)
}
