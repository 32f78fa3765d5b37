//! The loaders whose settings can be taken over.

/// Whose settings were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The parameter block that vivi and supervivi save, and that vboot reads.
    Vivi,
    /// What Superboot saves when it installs a system.
    Superboot,
    /// U-Boot's saved environment.
    UBoot,
    /// The environment inside U-Boot itself, which counts when none was saved.
    UBootBuiltIn,
}

impl Origin {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Vivi => "supervivi",
            Self::Superboot => "Superboot",
            Self::UBoot | Self::UBootBuiltIn => "U-Boot",
        }
    }
}
