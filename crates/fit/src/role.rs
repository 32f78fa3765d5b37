//! The parts that a configuration can have.

/// What a configuration uses an image for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Linux.
    Kernel,
    /// Its initrd.
    Ramdisk,
    /// Its device tree.
    DeviceTree,
    /// A new loader.
    Firmware,
    /// Commands for the shell.
    Script,
}

impl Role {
    /// Every role.
    pub const ALL: [Self; 5] = [Self::Kernel, Self::Ramdisk, Self::DeviceTree, Self::Firmware, Self::Script];

    /// The property of a configuration that names the image.
    pub fn name(self) -> &'static str {
        ["kernel", "ramdisk", "fdt", "firmware", "script"][self as usize]
    }

    /// How messages call the image.
    pub(crate) fn image(self) -> &'static str {
        ["its kernel", "its ramdisk", "its fdt", "its firmware", "its script"][self as usize]
    }

    /// Whether an image of this `type` can have the role.
    pub(crate) fn takes(self, kind: &str) -> bool {
        match self {
            Self::Kernel => matches!(kind, "kernel" | "kernel_noload"),
            Self::DeviceTree => kind == "flat_dt",
            _ => kind == self.name(),
        }
    }
}
