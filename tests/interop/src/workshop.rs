//! A folder with two keys, in which `mkimage` makes FIT images and `fdtput` changes them.

use crate::{program, run};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

/// The keys are `keys/ours` and `keys/theirs`, each as a `.key` and a `.crt` file.
pub struct Workshop(TempDir);

impl Default for Workshop {
    fn default() -> Self {
        let shop = Self(TempDir::new().unwrap());
        shop.shell(
            "mkdir keys; for name in ours theirs; do openssl req -batch -x509 -newkey rsa:2048 -nodes \
             -subj /CN=$name -keyout keys/$name.key -out keys/$name.crt; done",
        );
        shop
    }
}

impl Workshop {
    /// The path of a file in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file.
    pub fn put(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Reads a file.
    pub fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs shell commands that must work, and returns their output.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        run(program("sh").args(["-ec", script]).current_dir(&self.0))
    }

    /// The value of `trusted_key` for `keys/ours`.
    pub fn key(&self) -> String {
        stepstone_image::trusted_key(&self.get("keys/ours.crt")).unwrap()
    }

    /// Makes a FIT image from its source, with further options for `mkimage`.
    #[track_caller]
    pub fn fit(&self, source: &str, options: &str) -> Vec<u8> {
        self.put("image.its", source.as_bytes());
        self.shell(&format!("mkimage {options} -f image.its image.itb"));
        self.get("image.itb")
    }

    /// A copy of `image` that `script` has changed as the file `f`.
    #[track_caller]
    pub fn changed(&self, image: &[u8], script: &str) -> Vec<u8> {
        self.put("f", image);
        self.shell(script);
        self.get("f")
    }
}

/// The source of a FIT image whose one configuration, `main`, is signed with `keys/ours`.
///
/// Each image is given by its role and its type. Its node and the file that it holds are named for the role.
pub fn source(images: &[(&str, &str)]) -> String {
    let node = |(role, kind): &(&str, &str)| {
        format!(
            r#"{role} {{ description = "-"; data = /incbin/("{role}"); type = "{kind}"; arch = "arm"; os = "linux";
                compression = "none"; load = <0x30008000>; entry = <0x30008000>; hash {{ algo = "sha256"; }}; }};"#
        )
    };
    let nodes: String = images.iter().map(node).collect();
    let uses: String = images.iter().map(|(role, _)| format!(r#"{role} = "{role}";"#)).collect();
    let roles: Vec<_> = images.iter().map(|(role, _)| format!(r#""{role}""#)).collect();
    format!(
        r#"/dts-v1/; / {{ description = "test"; images {{ {nodes} }};
            configurations {{ default = "main"; main {{ {uses}
                signature {{ algo = "sha256,rsa2048"; key-name-hint = "ours"; sign-images = {}; }}; }}; }}; }};"#,
        roles.join(", ")
    )
}
