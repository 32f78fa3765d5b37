//! Any command's error, on its way up to whoever prints it.

use crate::board::console;
use crate::{boot, println};
use alloc::boxed::Box;
use core::any::Any;
use stepstone_shell::Status;
use ufmt::uDisplay;

/// The error that a command has failed with. `?` makes one of any error, and prints nothing.
///
/// The outer box makes it one word, so that a result fits in registers at each of the hundreds of `?`.
pub struct Failure(Box<Box<dyn Reportable>>);

/// `uDisplay` cannot be a trait object, since it is generic over where the text goes.
trait Reportable: Any {
    fn report(&self);
}

impl<E: uDisplay + Any> Reportable for E {
    fn report(&self) {
        console::report(self);
    }
}

/// The end of a test that said no, or of a script whose errors have been printed.
struct Ended(Status);

impl Reportable for Ended {
    fn report(&self) {}
}

impl<E: uDisplay + Any> From<E> for Failure {
    #[inline(never)]
    fn from(error: E) -> Self {
        Self::new(Box::new(error))
    }
}

impl Failure {
    #[inline(never)]
    fn new(error: Box<dyn Reportable>) -> Self {
        Self(Box::new(error))
    }

    /// A failure that needs no words, because the command's output has shown it.
    pub fn quiet() -> Self {
        Self::new(Box::new(Ended(Status::FAILED)))
    }

    /// A result that prints nothing, and gives a script this status.
    pub fn unless_success(status: Status) -> Result<(), Self> {
        if status == Status::Success { Ok(()) } else { Err(Self::new(Box::new(Ended(status)))) }
    }

    /// What a script makes of it.
    pub fn status(&self) -> Status {
        self.get::<Ended>().map_or(Status::FAILED, |ended| ended.0)
    }

    /// The error, if it is an `E`.
    pub fn get<E: Any>(&self) -> Option<&E> {
        (&**self.0 as &dyn Any).downcast_ref()
    }

    /// Prints the error. That uses it up, so it is printed once.
    pub fn report(self) {
        match self.get::<boot::Error>() {
            Some(news) if news.is_news() => println!("{}", news),
            _ => self.0.report(),
        }
    }
}
