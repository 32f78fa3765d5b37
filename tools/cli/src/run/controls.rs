//! What a hand does to the board: keys, the touch screen, the knob and the switches.
//!
//! The command line, the terminal, gdb and the page of `--view` all come through here.

use super::values::{self, Timed};
use anyhow::{Result, bail, ensure};
use clap::Args;
use std::time::Duration;
use stepstone_sim::{ADC_FULL_SCALE, BoardModel, BootSwitch, Key, Machine};

/// How long a key or the pen stays down unless the user says otherwise. Programs that debounce see it too.
const TAP: Duration = Duration::from_millis(100);

pub const COMMANDS: &str =
    "press KEY, release KEY, tap KEY, touch X,Y, lift, knob VALUE, reset, power-cycle, boot nand|nor";

#[derive(Args)]
pub struct Script {
    /// Hold a key such as K1 down from the start, or tap it at a board time: for 0.1 s, or for the seconds after a +
    #[arg(long, value_name = "KEY[@SECONDS[+SECONDS]]", value_parser = |text: &str| Timed::parse(text, values::key))]
    #[arg(help_heading = "Controls")]
    press: Vec<Timed<Key>>,
    /// Touch this pixel of the screen, with times as for --press
    #[arg(long, value_name = "X,Y[@SECONDS[+SECONDS]]", value_parser = |text: &str| Timed::parse(text, values::pixel))]
    #[arg(help_heading = "Controls")]
    touch: Vec<Timed<[u32; 2]>>,
    /// Turn the ADC's knob to a value from 0 to 1023 [default: 512]
    #[arg(long, value_name = "VALUE[@SECONDS]", value_parser = |text: &str| Timed::parse(text, values::knob))]
    #[arg(help_heading = "Controls")]
    knob: Vec<Timed<u16>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Press(Key),
    Release(Key),
    Tap(Key),
    /// Put the pen on this pixel, or move it there.
    Touch([u32; 2]),
    Lift,
    Knob(u16),
    Reset,
    PowerCycle,
    /// Move the boot switch with the power off.
    Boot(BootSwitch),
}

impl Action {
    /// Reads one of [`COMMANDS`]. Other text gives `None`.
    pub fn parse(text: &str, board: BoardModel) -> Result<Option<Self>> {
        let key = |name| values::key(name).and_then(|key| check_key(key, board));
        Ok(Some(match text.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            ["press", name] => Action::Press(key(name)?),
            ["release", name] => Action::Release(key(name)?),
            ["tap", name] => Action::Tap(key(name)?),
            ["touch", ref place @ ..] => Action::Touch(values::pixel(&place.join(" "))?),
            ["lift"] => Action::Lift,
            ["knob", value] => Action::Knob(values::knob(value)?),
            ["reset"] => Action::Reset,
            ["power-cycle"] => Action::PowerCycle,
            ["boot", "nand"] => Action::Boot(BootSwitch::Nand),
            ["boot", "nor"] => Action::Boot(BootSwitch::Nor),
            _ => return Ok(None),
        }))
    }
}

fn check_key(key: Key, board: BoardModel) -> Result<Key> {
    ensure!(
        (key as usize) < board.keys(),
        "the {board} has no {key:?}; its keys are K1 to K{}",
        board.keys()
    );
    Ok(key)
}

#[derive(Default)]
pub struct Controls {
    /// What is still to be done, soonest first.
    plan: Vec<(Duration, Action)>,
    /// Keys that have been held from the start, and whether the program was last seen waiting for an edge of theirs.
    held: Vec<(Key, bool)>,
    /// The board time of the last action.
    pub last_action: Duration,
    /// Until when the board must be left to notice what a person last did.
    noticed_at: Duration,
    /// The same for the pen's last move, while it is down. Only its lifting waits for that, so that drags do not lag.
    pen_noticed_at: Option<Duration>,
}

impl Controls {
    pub fn new(script: &Script, machine: &mut Machine) -> Result<Self> {
        let mut controls = Self::default();
        for press in &script.press {
            let key = check_key(press.value, machine.model())?;
            let same_key = script.press.iter().filter(|other| other.value == key);
            controls.plan_stroke(press, same_key, Action::Press(key), Action::Release(key));
            controls.held.extend(press.at.is_none().then_some((key, false)));
        }
        for touch in &script.touch {
            controls.plan_stroke(touch, script.touch.iter(), Action::Touch(touch.value), Action::Lift);
        }
        for knob in &script.knob {
            if knob.length.is_some() {
                bail!("the knob stays where it is turned: give --knob again to turn it back");
            }
            controls.plan(knob.at.unwrap_or_default(), Action::Knob(knob.value));
        }
        controls.act(machine);
        Ok(controls)
    }

    /// A stroke without a length ends well before the next of its `kind`, so that the two are seen as two.
    fn plan_stroke<'a, T: 'a>(
        &mut self,
        stroke: &Timed<T>,
        kind: impl Iterator<Item = &'a Timed<T>>,
        down: Action,
        up: Action,
    ) {
        self.plan(stroke.at.unwrap_or_default(), down);
        let Some(at) = stroke.at else { return };
        let gaps = kind.filter_map(|other| other.at?.checked_sub(at)).filter(|gap| !gap.is_zero());
        self.plan(at + stroke.length.unwrap_or_else(|| gaps.map(|gap| gap / 2).fold(TAP, Duration::min)), up);
    }

    fn plan(&mut self, time: Duration, action: Action) {
        self.plan.insert(self.plan.partition_point(|&(other, _)| other <= time), (time, action));
    }

    /// The board time of the next action.
    pub fn next(&self) -> Option<Duration> {
        self.plan.first().map(|&(time, _)| time)
    }

    /// Does what is due.
    pub fn act(&mut self, machine: &mut Machine) {
        while self.next().is_some_and(|time| time <= machine.now()) {
            let (_, action) = self.plan.remove(0);
            self.perform(action, machine);
        }
        // A key that has been down all along gives no edge. So it is pressed afresh once a program is ready for one.
        self.held.retain_mut(|(key, was_awaited)| {
            let awaited = machine.awaits_edge_of(*key);
            let ready = std::mem::replace(was_awaited, awaited) && awaited;
            if ready {
                machine.release(*key);
                machine.press(*key);
            }
            !ready
        });
    }

    /// Does something for a person whose clicks may arrive bunched together, leaving the board time to see each.
    pub fn perform_in_turn(&mut self, action: Action, machine: &mut Machine) {
        let lifted = self.pen_noticed_at.take_if(|_| action == Action::Lift);
        let time = self.noticed_at.max(machine.now()).max(lifted.unwrap_or_default());
        let is_drag =
            matches!(action, Action::Touch(_)) && self.pen_noticed_at.replace(time + TAP / 2).is_some();
        if !is_drag && !matches!(action, Action::Knob(_)) {
            self.noticed_at = time + TAP / 2;
        }
        self.plan(time, action);
        self.act(machine);
    }

    /// Does something at once.
    pub fn perform(&mut self, action: Action, machine: &mut Machine) {
        self.last_action = machine.now();
        match action {
            Action::Press(key) => machine.press(key),
            Action::Release(key) => {
                self.held.retain(|&(other, _)| other != key);
                machine.release(key);
            }
            Action::Tap(key) => {
                // A key that repeats in the terminal stays down.
                self.plan
                    .retain(|&(time, other)| other != Action::Release(key) || time > machine.now() + TAP);
                self.plan(machine.now() + TAP, Action::Release(key));
                machine.press(key);
            }
            Action::Touch([x, y]) => {
                let (width, height) = machine.screen_size();
                machine.touch(Some([plate_voltage(x, width), plate_voltage(y, height)]));
            }
            Action::Lift => machine.touch(None),
            Action::Knob(value) => machine.set_analog(machine.model().knob_channel(), value),
            Action::Reset => machine.reset(),
            Action::PowerCycle => machine.power_cycle(),
            Action::Boot(switch) => machine.power_cycle_from(switch),
        }
    }
}

/// What the ADC reads for the middle of a pixel. A place beyond the screen counts as its edge.
fn plate_voltage(pixel: u32, pixels: u32) -> u16 {
    ((2 * pixel.min(pixels - 1) + 1) * (u32::from(ADC_FULL_SCALE) + 1) / (2 * pixels)) as u16
}
