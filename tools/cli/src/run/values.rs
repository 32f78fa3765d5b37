//! Reads the values that options and commands take.

use crate::arguments;
use anyhow::{Result, anyhow, bail};
use std::path::PathBuf;
use std::time::Duration;
use stepstone_sim::{ADC_FULL_SCALE, Key, RamSize, Rule};

/// Board time is counted in picoseconds, which limits it.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `VALUE[@SECONDS[+SECONDS]]`
#[derive(Clone)]
pub struct Timed<T> {
    pub value: T,
    pub at: Option<Duration>,
    pub length: Option<Duration>,
}

impl<T> Timed<T> {
    pub fn parse(text: &str, value: fn(&str) -> Result<T>) -> Result<Self> {
        let (what, when) = text.split_once('@').map_or((text, None), |(what, when)| (what, Some(when)));
        let mut times = when.into_iter().flat_map(|when| when.splitn(2, '+')).map(seconds);
        Ok(Timed { value: value(what)?, at: times.next().transpose()?, length: times.next().transpose()? })
    }
}

#[derive(Clone, Copy)]
pub enum PowerCut {
    At(Duration),
    /// During this flash write, counting from 1.
    InWrite(usize),
}

pub fn key(text: &str) -> Result<Key> {
    let found = Key::ALL.into_iter().find(|key| format!("{key:?}").eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| anyhow!("there is no key {text:?}; the keys are K1 to K6"))
}

pub fn pixel(text: &str) -> Result<[u32; 2]> {
    let numbers = text.split([',', ' ']).filter(|number| !number.is_empty()).map(str::parse);
    let place = numbers.collect::<Result<Vec<u32>, _>>().ok().and_then(|place| place.try_into().ok());
    place.ok_or_else(|| anyhow!("write a pixel as X,Y, counting from 0,0 at the top left"))
}

pub fn knob(text: &str) -> Result<u16> {
    let value = text.trim().parse().ok().filter(|&value| value <= ADC_FULL_SCALE);
    value.ok_or_else(|| anyhow!("the knob goes from 0 to {ADC_FULL_SCALE}"))
}

pub fn ram_size(text: &str) -> Result<RamSize> {
    match text.trim().to_ascii_lowercase().trim_end_matches(['m', 'i', 'b']).trim_end() {
        "64" => Ok(RamSize::Mb64),
        "128" => Ok(RamSize::Mb128),
        _ => bail!("write 64 or 128"),
    }
}

pub fn placement(text: &str) -> Result<(PathBuf, u32)> {
    let Some((file, address)) = text.rsplit_once('@') else {
        bail!("write FILE@ADDRESS, as in program.bin@0x30000000")
    };
    Ok((file.into(), arguments::address(address)?))
}

pub fn seconds(text: &str) -> Result<Duration> {
    let time = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|&time| time <= LONGEST)
        .ok_or_else(|| anyhow!("write a number of seconds from 0 to {}", LONGEST.as_secs()))
}

pub fn rules(name: &str) -> Result<Vec<Rule>> {
    Ok(match name.trim() {
        "all" => Rule::all().collect(),
        "legacy" => Rule::LEGACY.into(),
        name => vec![name.parse()?],
    })
}

pub fn power_cut(text: &str) -> Result<PowerCut> {
    match text.trim().strip_prefix("write:").map(str::parse) {
        Some(Ok(count @ 1..)) => Ok(PowerCut::InWrite(count)),
        Some(_) => bail!("the first write is write:1"),
        None => seconds(text).map(PowerCut::At),
    }
}
