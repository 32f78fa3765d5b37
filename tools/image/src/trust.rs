//! What a board needs in order to trust a key: the key of an X.509 certificate, and a partition for the full loader.

use pkcs1::RsaPublicKeyRef;
use stepstone_fit::KEY_SIZE;
use stepstone_nand::Geometry;
use stepstone_storage::loader::{PARTITION_KIB, Place};
use stepstone_storage::partitions::{Table, default_mtdparts};
use stepstone_storage::settings::Settings;
use x509_cert::Certificate;
use x509_cert::der::{Decode, DecodePem};

/// 65537, which is what OpenSSL chooses.
const EXPONENT: [u8; 3] = [1, 0, 1];

/// Why a certificate's key cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CertificateError {
    /// It holds a secret, which must stay off the board.
    #[error("it is a private key; give its certificate, the .crt file")]
    PrivateKey,
    /// It is something else altogether.
    #[error("it is not one X.509 certificate in PEM or DER form")]
    NotOne,
    /// The loader cannot check signatures by such a key.
    #[error("its key is not RSA-2048 with the exponent 65537; make one with openssl genrsa 2048")]
    OtherKey,
}

/// The value of the setting `trusted_key` for a certificate. Its dates and its issuer do not matter.
pub fn trusted_key(file: &[u8]) -> Result<String, CertificateError> {
    let text = String::from_utf8_lossy(file);
    if text.contains("PRIVATE KEY-----") {
        return Err(CertificateError::PrivateKey);
    }
    let pem =
        || text.trim_start_matches('\u{FEFF}').trim().lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let certificate = Certificate::from_der(file).or_else(|_| Certificate::from_pem(pem()));
    let certificate = certificate.map_err(|_| CertificateError::NotOne)?;
    let bits = certificate.tbs_certificate().subject_public_key_info().subject_public_key.raw_bytes();
    let key = RsaPublicKeyRef::from_der(bits).map_err(|_| CertificateError::OtherKey)?;
    match (key.modulus.as_bytes(), key.public_exponent.as_bytes()) {
        (modulus @ [0x80..=0xFF, ..], exponent) if modulus.len() == KEY_SIZE && exponent == EXPONENT => {
            Ok(modulus.iter().map(|byte| format!("{byte:02x}")).collect())
        }
        _ => Err(CertificateError::OtherKey),
    }
}

/// The `mtdparts` that a board with these settings needs, if not the one that it has.
///
/// Only the full loader checks signatures, so its slots must not be borrowed from a kernel that may grow. They get
/// the end of the last partition, if that takes the rest of the chip.
pub fn with_loader_slots(settings: &Settings, geometry: Geometry) -> Result<Option<String>, NoPartition> {
    let table = Table::of(settings, geometry).map_err(|_| NoPartition)?;
    if Place::of(&table).is_some_and(|place| place.lender.is_none()) {
        return Ok(None);
    }
    let mtdparts = settings.get("mtdparts").unwrap_or(default_mtdparts(geometry));
    let (before, last) = mtdparts.trim().rsplit_once(",-").ok_or(NoPartition)?;
    let kib = table.partitions().last().and_then(|last| (last.area.size() / 1024).checked_sub(PARTITION_KIB));
    Ok(Some(format!("{before},{}k{last},{PARTITION_KIB}k(loader_slots)", kib.ok_or(NoPartition)?)))
}

/// The layout has no partition for the full loader, and it is not plain where one could go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a board with a key needs a partition for the full loader; add {PARTITION_KIB}k(loader_slots) to mtdparts"
)]
pub struct NoPartition;
