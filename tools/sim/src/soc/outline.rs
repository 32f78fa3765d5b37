//! Blocks that are modelled only in outline, so that other people's drivers can probe them and move on.
//!
//! Their registers keep what is written, apart from status bits that say "ready, and nothing is connected".

use crate::context::Context;
use crate::device::{Device, Width};
use std::collections::BTreeMap;

pub(crate) struct Shape {
    name: &'static str,
    /// The offset of the last register.
    last: u32,
    /// Offset, bits that ignore writes, and the value of those bits.
    fixed: &'static [(u32, u32, u32)],
}

const ALL: u32 = u32::MAX;

pub(crate) const USB_HOST: Shape = Shape {
    name: "USB host",
    last: 0x58,
    fixed: &[
        (0x00, ALL, 0x10),   // HcRevision: OHCI 1.0
        (0x08, ALL, 0),      // HcCommandStatus: a reset is over at once
        (0x0C, ALL, 0),      // HcInterruptStatus
        (0x48, 0xFF, 2),     // HcRhDescriptorA: two ports
        (0x50, ALL, 0),      // HcRhStatus
        (0x54, ALL, 1 << 8), // HcRhPortStatus: powered and empty
        (0x58, ALL, 1 << 8),
    ],
};
pub(crate) const CAMERA: Shape = Shape { name: "camera", last: 0xA0, fixed: &[] };
pub(crate) const AC97: Shape = Shape { name: "AC97", last: 0x1C, fixed: &[] };

#[derive(Clone)]
pub(crate) struct Outline {
    shape: &'static Shape,
    values: BTreeMap<u32, u32>,
}

impl Outline {
    pub fn new(shape: &'static Shape) -> Self {
        Self { shape, values: BTreeMap::new() }
    }
}

impl Device for Outline {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        (offset <= self.shape.last).then_some(self.shape.name)
    }

    fn read(&mut self, offset: u32, _: Width, _: &mut Context) -> u32 {
        let written = self.values.get(&offset).copied().unwrap_or(0);
        let fixed = self.shape.fixed.iter().find(|(at, ..)| *at == offset);
        fixed.map_or(written, |(_, mask, value)| written & !mask | value)
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, _: &mut Context) {
        self.values.insert(offset, value);
    }

    fn reset(&mut self, _: &mut Context) {
        self.values.clear();
    }
}
