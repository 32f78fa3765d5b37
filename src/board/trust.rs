//! What the full loader adds to the board so that it can boot FIT images, and keep to a trusted key.

use alloc::boxed::Box;
use stepstone_fit::{Request, TRUSTED_KEY};
use stepstone_formats::load::{self, Companions, Kernel, Memory, Origin};
use stepstone_storage::settings::Settings;

/// Checks and places a kernel.
pub type Loader = fn(&mut Memory, Origin, Companions, Request) -> Result<Kernel, load::Error>;

/// Checks a new loader, and takes it out of any FIT image.
pub type Unwrapper = for<'a> fn(&'a [u8], Request) -> Result<&'a [u8], load::Error>;

/// In the small loader this stays empty, which keeps the hashes and RSA out of it.
#[derive(Default)]
pub struct Trust {
    /// The loader that knows FIT images.
    pub loader: Option<Loader>,
    /// The same for loader updates.
    pub unwrapper: Option<Unwrapper>,
    /// The key and `mtdparts` as they were at the start, if the board is held to them.
    pub frozen: Option<[Box<str>; 2]>,
}

impl Trust {
    /// Loads a kernel, or a FIT image's `configuration`. Every kernel that is started comes through here.
    pub fn load(
        &self,
        memory: &mut Memory,
        settings: &Settings,
        origin: Origin,
        companions: Companions,
        configuration: Option<&str>,
    ) -> Result<Kernel, load::Error> {
        match self.loader {
            Some(load) => {
                let key = self.request().key.or(settings.get(TRUSTED_KEY));
                load(memory, origin, companions, Request { configuration, key })
            }
            None => load::kernel(memory, origin, companions),
        }
    }

    /// The loader in `file`. Every loader that is installed from a file comes through here.
    pub fn new_loader<'a>(&self, file: &'a [u8]) -> Result<&'a [u8], load::Error> {
        self.unwrapper.map_or(Ok(file), |unwrap| unwrap(file, self.request()))
    }

    /// What is asked of a loader or a script.
    pub fn request(&self) -> Request<'_> {
        Request { configuration: None, key: self.frozen.as_ref().map(|[key, _]| &**key) }
    }
}
