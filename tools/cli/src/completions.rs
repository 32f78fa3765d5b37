//! `stepstone completions`: scripts that teach a shell this program's commands and options.

use anyhow::Result;
use clap_complete::Shell;
use std::io::{Write, stdout};

/// Print a script that completes these commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(stepstone completions bash)")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut commands: clap::Command) -> Result<()> {
        // The generator panics if it cannot write, as into a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut commands, "stepstone", &mut script);
        Ok(stdout().write_all(&script)?)
    }
}
