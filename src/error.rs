//! How each part declares its errors. They are plain values until the shell prints one.

use alloc::boxed::Box;
use ufmt::{Formatter, uDisplay, uWrite};

/// Declares an enum of errors, each with its message. The message shows the fields in their order.
#[macro_export]
macro_rules! errors {
    ($(#[$doc:meta])* $visibility:vis enum $name:ident {
        $($variant:ident $(($($field:ident: $kind:ty),+))? => $message:tt,)+
    }) => {
        $(#[$doc])*
        $visibility enum $name {
            $(#[doc = $message] $variant $(($($kind),+))?,)+
        }

        impl ufmt::uDisplay for $name {
            fn fmt<W: ufmt::uWrite + ?Sized>(&self, f: &mut ufmt::Formatter<'_, W>) -> Result<(), W::Error> {
                match self {
                    $(Self::$variant $(($($field),+))? => ufmt::uwrite!(f, $message $($(, *$field)+)?),)+
                }
            }
        }
    };
}

/// A copy of something that the user typed, for an error to quote.
pub struct Text(Box<str>);

impl From<&str> for Text {
    #[inline(never)]
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl uDisplay for Text {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(&self.0)
    }
}
