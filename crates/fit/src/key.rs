//! The trusted key, and RSA signatures in the form of RFC 8017, section 8.2.

use crate::Error;
use crypto_bigint::modular::{FixedMontyForm, FixedMontyParams};
use crypto_bigint::{Odd, U2048};

/// The setting that holds the key's modulus, in hexadecimal. The exponent is always 65537.
pub const TRUSTED_KEY: &str = "trusted_key";

/// The bytes in a modulus, and in a signature.
pub const KEY_SIZE: usize = U2048::BYTES;

/// 65537 is 2 to this power, plus one.
const SQUARINGS: u32 = 16;

/// The DER that says "a SHA-256 digest follows".
const DIGEST_INFO: &[u8] = b"\x30\x31\x30\x0D\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x01\x05\x00\x04\x20";

/// Refuses a value of [`TRUSTED_KEY`] that is no key.
pub fn check_key(text: &str) -> Result<(), Error> {
    Key::parse(text).map(drop)
}

/// A public key.
pub(crate) struct Key(FixedMontyParams<{ U2048::LIMBS }>);

impl Key {
    /// Reads the value of [`TRUSTED_KEY`].
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_ascii();
        if text.len() != 2 * KEY_SIZE || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::BadKey);
        }
        let modulus = Odd::new(U2048::from_be_hex(text)).into_option();
        let modulus =
            modulus.filter(|modulus| modulus.bit_width_vartime() == U2048::BITS).ok_or(Error::BadKey)?;
        Ok(Self(FixedMontyParams::new_vartime(modulus)))
    }

    /// Whether `signature` was made for `digest` with the private half of this key.
    pub fn has_signed(&self, digest: &[u8; 32], signature: &[u8]) -> bool {
        if signature.len() != KEY_SIZE {
            return false;
        }
        let signature = U2048::from_be_slice(signature);
        let base = FixedMontyForm::new(&signature, &self.0);
        // The whole message is compared. Parsing it instead is how forgeries have got through elsewhere.
        signature < *self.0.modulus().as_ref()
            && base.square_repeat_vartime(SQUARINGS).mul(&base).retrieve() == padded(digest)
    }
}

/// 00 01 FF ... FF 00, the digest's description, and the digest.
fn padded(digest: &[u8; 32]) -> U2048 {
    let mut message = [0xFF; KEY_SIZE];
    let (start, end) = message.split_at_mut(KEY_SIZE - digest.len());
    end.copy_from_slice(digest);
    let (padding, info) = start.split_at_mut(start.len() - DIGEST_INFO.len());
    info.copy_from_slice(DIGEST_INFO);
    (padding[0], padding[1], padding[padding.len() - 1]) = (0, 1, 0);
    U2048::from_be_slice(&message)
}
