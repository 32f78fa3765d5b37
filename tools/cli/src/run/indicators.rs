//! The LEDs and the buzzer as a person would see and hear them: without the states that are too brief to notice.

use std::time::Duration;
use stepstone_sim::{Buzzer, Machine, Signals};

/// A state counts once it has lasted this long.
const NOTICEABLE: Duration = Duration::from_millis(1);
/// What has not settled for this long is shown as flickering.
const RESTLESS: Duration = Duration::from_millis(20);
/// A dark, a lit and a flickering LED in plain text.
const MARKS: [&str; 3] = ["-", "*", "~"];

#[derive(Clone, Copy, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Led {
    #[default]
    Dark,
    Lit,
    Flickering,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Look {
    pub leds: [Led; 4],
    /// Nothing while the program switches it on and off quickly.
    buzzer: Option<Buzzer>,
}

impl Look {
    fn of(signals: Signals) -> Self {
        Self {
            leds: signals.leds.map(|lit| if lit { Led::Lit } else { Led::Dark }),
            buzzer: Some(signals.buzzer),
        }
    }

    /// How this look and `next` appear when they follow each other quickly.
    fn blurred_with(self, next: Look) -> Self {
        let blur =
            |led: usize| if self.leds[led] == next.leds[led] { next.leds[led] } else { Led::Flickering };
        Self { leds: std::array::from_fn(blur), buzzer: self.buzzer.filter(|_| self.buzzer == next.buzzer) }
    }

    /// The first `count` LEDs, with one of `marks` for dark, lit and flickering.
    pub fn row(&self, count: usize, marks: [&str; 3]) -> String {
        self.leds[..count].iter().map(|&led| marks[led as usize]).collect()
    }

    pub fn sound(&self) -> String {
        match self.buzzer {
            Some(Buzzer::Silent) => "off".into(),
            Some(Buzzer::Sounding) => "on".into(),
            Some(Buzzer::Tone { hertz, .. }) => format!("{hertz} Hz"),
            None => "pulsing".into(),
        }
    }
}

pub struct Indicators {
    pub look: Look,
    leds: usize,
    /// The last change, until it has been noticed.
    latest: Option<(Duration, Look)>,
    /// When a run of brief states began, and their blur.
    blur: Option<(Duration, Look)>,
    /// The board time at which `look` last changed.
    pub changed_at: Duration,
    news: Vec<(Duration, String)>,
}

impl Indicators {
    pub fn new(machine: &mut Machine) -> Self {
        machine.watch_signals();
        let (look, leds) = (Look::of(machine.signals()), machine.model().leds());
        Self { look, leds, latest: None, blur: None, changed_at: Duration::ZERO, news: Vec::new() }
    }

    /// Catches up with the board, and describes each change with its time. At the `end`, the last state counts too.
    pub fn update(&mut self, machine: &mut Machine, end: bool) -> Vec<(Duration, String)> {
        for (time, signals) in machine.take_signals() {
            self.settle(time);
            let look = Look::of(signals);
            self.latest = Some((time, look));
            let (since, blur) =
                self.blur.map_or((time, look), |(since, blur)| (since, blur.blurred_with(look)));
            self.blur = Some((since, blur));
            if time - since >= RESTLESS {
                self.show(since, blur);
                self.blur = Some((time, look));
            }
        }
        self.settle(if end { Duration::MAX } else { machine.now() });
        std::mem::take(&mut self.news)
    }

    pub fn describe(&self) -> String {
        format!("LEDs {}, buzzer {}", self.look.row(self.leds, MARKS), self.look.sound())
    }

    fn settle(&mut self, now: Duration) {
        if let Some((time, look)) = self.latest.take_if(|(time, _)| now.saturating_sub(*time) >= NOTICEABLE) {
            self.blur = None;
            self.show(time, look);
        }
    }

    fn show(&mut self, time: Duration, look: Look) {
        let before = std::mem::replace(&mut self.look, look);
        if before.leds != look.leds {
            self.news.push((time, format!("LEDs {}", look.row(self.leds, MARKS))));
        }
        if before.sound() != look.sound() {
            self.news.push((time, format!("buzzer {}", look.sound())));
        }
        if before != look {
            self.changed_at = time;
        }
    }
}
