//! Images that `mkimage` signed, and forgeries of them: one for each way in which U-Boot's check has been got round.
//!
//! These tests call the code that the loader runs. fit.rs takes images through the loader itself.

use std::sync::LazyLock;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_fit::{Error, Request, Role, check};
use stepstone_formats::fdt::{Item, Tree, field};
use stepstone_image::{CertificateError, trusted_key};
use stepstone_interop::workshop::{Workshop, source};

const SIGN: &str = "-k keys";

struct Signer {
    shop: Workshop,
    key: String,
    source: String,
}

impl Signer {
    fn new() -> Self {
        let shop = Workshop::default();
        shop.put("kernel", &KERNEL);
        shop.put("ramdisk", &noise(50));
        shop.put("evil", &kernels::zimage(304));
        Self { key: shop.key(), source: source(&[("kernel", "kernel"), ("ramdisk", "ramdisk")]), shop }
    }

    fn genuine(&self) -> Vec<u8> {
        self.shop.fit(&self.source, SIGN)
    }

    /// Signed with the right key, after a change to the source.
    fn signed_with(&self, old: &str, new: &str) -> Vec<u8> {
        assert!(self.source.contains(old));
        self.shop.fit(&self.source.replace(old, new), SIGN)
    }

    /// The genuine image, after a change to what `dtc` shows of it. The order of names is kept.
    fn forged(&self, script: &str) -> Vec<u8> {
        self.shop.changed(&self.genuine(), &format!("{HELPERS}{script}"))
    }

    /// The kernel that a board with the key would start.
    fn verdict(&self, image: &[u8]) -> Result<Vec<u8>, Error> {
        let checked = check(image, Request { configuration: None, key: Some(&self.key) })?;
        Ok(image[checked.part(Role::Kernel)?].to_vec())
    }
}

static KERNEL: LazyLock<Vec<u8>> = LazyLock::new(|| kernels::zimage(300));

/// `copy FROM TO` copies a node's properties. `plant NODE` makes an image of the file `evil`, with a true hash.
const HELPERS: &str = r#"
copy() { fdtput -cp f $2; for p in $(fdtget -p f $1); do fdtput -t bx f $2 $p $(fdtget -t bx f $1 $p); done; }
fill() { fdtput -t bx f $1 data $(od -An -v -tx1 evil); }
rehash() { fdtput -t bx f $1/hash value $(sha256sum evil | cut -c-64 | sed 's/../& /g'); }
plant() { copy /images/kernel $1; copy /images/kernel/hash $1/hash; fill $1; rehash $1; }
"#;

fn word(image: &[u8], at: usize) -> usize {
    u32::from_be_bytes(image[at..][..4].try_into().unwrap()) as usize
}

fn replaced(image: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = image.windows(old.len()).rposition(|bytes| bytes == old).unwrap();
    [&image[..at], new, &image[at + old.len()..]].concat()
}

#[test]
fn what_mkimage_signed_with_the_key_passes_in_every_layout() {
    let signer = Signer::new();
    let both_keys = r#"signature-0 { algo = "sha256,rsa2048"; key-name-hint = "theirs"; }; signature {"#;
    let unsigned = signer.shop.fit(&signer.source, "");
    for image in [
        signer.genuine(),
        signer.shop.fit(&signer.source, "-k keys -E"),
        signer.shop.fit(&signer.source, "-k keys -E -B 200"),
        signer.shop.fit(&signer.source, "-k keys -E -p 0x2000"),
        signer.shop.changed(&unsigned, "mkimage -F -k keys f"),
        signer.signed_with("signature {", both_keys),
        signer.signed_with("hash {", r#"hash-0 { algo = "crc32"; }; hash {"#),
        signer.signed_with(
            "hash {",
            r#"signature { algo = "sha256,rsa2048"; key-name-hint = "theirs"; }; hash {"#,
        ),
        [signer.genuine(), vec![0x1A; 100]].concat(),
    ] {
        assert_eq!(signer.verdict(&image), Ok(KERNEL.clone()));
    }
}

/// CVE-2018-3968 and CVE-2018-1000205: older formats were booted without any check.
#[test]
fn what_the_key_did_not_sign_is_refused_whatever_its_format() {
    let signer = Signer::new();
    let on_images_only = (signer.source.replace("signature {", "unused {"))
        .replace("hash {", r#"signature { algo = "sha256,rsa2048"; key-name-hint = "ours"; }; hash {"#);
    for (image, refusal) in [
        (KERNEL.clone(), Error::Unsigned),
        (kernels::uimage(&KERNEL), Error::Unsigned),
        (signer.shop.fit(&signer.source, ""), Error::Unsigned),
        (signer.shop.fit(&on_images_only, SIGN), Error::Unsigned),
        (signer.forged("fdtput -r f /configurations/main/signature"), Error::Unsigned),
        (signer.signed_with("ours", "theirs"), Error::Signature),
        (signer.signed_with("sha256,rsa2048", "sha1,rsa2048"), Error::Algorithm),
        (signer.signed_with("key-name-hint", r#"padding = "pss"; key-name-hint"#), Error::Algorithm),
    ] {
        assert_eq!(signer.verdict(&image), Err(refusal));
    }
}

#[test]
fn a_change_to_an_image_its_hash_or_its_properties_is_refused() {
    let signer = Signer::new();
    for (script, refusal) in [
        ("fill /images/kernel", Error::Hash(Role::Kernel)),
        ("fill /images/ramdisk", Error::Hash(Role::Ramdisk)),
        ("fill /images/kernel; rehash /images/kernel", Error::Signature),
        ("fill /images/kernel; fdtput -r f /images/kernel/hash", Error::Signature),
        ("fdtput -t x f /images/kernel entry 30008040", Error::Signature),
        ("fdtput -d f /configurations/main ramdisk", Error::Signature),
        ("plant /images/evil; fdtput -t s f /configurations/main kernel evil", Error::Signature),
    ] {
        assert_eq!(signer.verdict(&signer.forged(script)), Err(refusal), "{script}");
    }
}

/// CVE-2020-10648: a copy of a configuration kept its signature, which was then checked against the original.
#[test]
fn a_signature_does_not_carry_over_to_a_copy_of_its_configuration() {
    let signer = Signer::new();
    let copied = "plant /images/evil; c=/configurations; copy $c/main $c/second
        copy $c/main/signature $c/second/signature; fdtput -t s f $c/second kernel evil";
    let image = signer.forged(copied);
    assert_eq!(signer.verdict(&image), Ok(KERNEL.clone()), "what is not used does no harm");
    let named = check(&image, Request { configuration: Some("second"), key: Some(&signer.key) });
    assert_eq!(named.err(), Some(Error::Signature));
    let by_default = signer.forged(&format!("{copied}; fdtput -t s f $c default second"));
    assert_eq!(signer.verdict(&by_default), Err(Error::Signature));
}

/// CVE-2026-46728: the unsigned list in `hashed-nodes` decided what was checked.
#[test]
fn the_configuration_decides_what_must_be_signed_and_not_the_signatures_own_list() {
    let signer = Signer::new();
    let left_out = signer.signed_with(r#""kernel", "ramdisk""#, r#""kernel""#);
    assert_eq!(signer.verdict(&left_out), Err(Error::Signature));
    let listed = "fdtput -t s f /configurations/main/signature hashed-nodes / /configurations/main";
    let swapped = signer.forged(&format!("fill /images/kernel; rehash /images/kernel; {listed}"));
    assert_eq!(signer.verdict(&swapped), Err(Error::Signature));
    assert_eq!(signer.verdict(&signer.forged(listed)), Ok(KERNEL.clone()));
}

/// CVE-2021-27138: looking for `kernel` found a `kernel@0` that came before it.
#[test]
fn a_node_with_a_unit_address_or_the_same_name_cannot_stand_in_for_a_signed_one() {
    let signer = Signer::new();
    // `fdtput` puts a new node first, and itself takes `kernel@0` for `kernel`, so it is renamed afterwards.
    let planted = signer.forged("plant /images/kernelxx");
    assert_eq!(signer.verdict(&replaced(&planted, b"kernelxx", b"kernel@0")), Ok(KERNEL.clone()));
    let planted = signer.forged("plant /images/kernex");
    assert_eq!(signer.verdict(&replaced(&planted, b"kernex", b"kernel")), Err(Error::Ambiguous));
    let planted = signer.forged("plant /imagexxx/kernel");
    assert_eq!(signer.verdict(&replaced(&planted, b"imagexxx", b"images@0")), Err(Error::Signature));
}

/// CVE-2021-27097: a second root came first and was booted, while the true one was checked.
#[test]
fn a_second_root_is_refused() {
    let signer = Signer::new();
    let tokens = |image: &[u8]| -> Vec<u8> {
        let tokens = Tree::new(image).unwrap().tokens().filter(|token| token.item != Item::Last);
        tokens.flat_map(|token| token.bytes).copied().collect()
    };
    let genuine = signer.genuine();
    let extra = tokens(
        &signer.shop.changed(&genuine, &format!("{HELPERS}fill /images/kernel; rehash /images/kernel")),
    );
    let start = word(&genuine, field::TOKENS_OFFSET);
    for at in [start, start + tokens(&genuine).len()] {
        let mut image = [&genuine[..at], &extra, &genuine[at..]].concat();
        for grown in [field::TOTAL_SIZE, field::NAMES_OFFSET, field::TOKENS_SIZE] {
            let value = (word(&image, grown) + extra.len()) as u32;
            image[grown..][..4].copy_from_slice(&value.to_be_bytes());
        }
        assert_eq!(signer.verdict(&image), Err(Error::Damaged));
    }
}

/// Until 2018, `hashed-strings` could point to a copy of the names while the ones in use were changed.
#[test]
fn renaming_a_property_is_refused_even_with_a_copy_of_the_old_names() {
    let signer = Signer::new();
    let genuine = signer.genuine();
    let names = Tree::new(&genuine).unwrap().names();
    let script = format!(
        "s=/configurations/main/signature; fdtput -t u f $s hashed-strings {} $(fdtget f $s hashed-strings | cut -d' ' -f2)",
        names.len()
    );
    let mut image = signer.shop.changed(&genuine, &script);
    assert_eq!(signer.verdict(&replaced(&genuine, b"\0entry\0", b"\0entrx\0")), Err(Error::Signature));

    image.truncate(word(&image, field::NAMES_OFFSET));
    image.extend([&replaced(names, b"\0compression\0", b"\0compressiox\0"), names].concat());
    for (at, value) in [(field::TOTAL_SIZE, image.len()), (field::NAMES_SIZE, 2 * names.len())] {
        image[at..][..4].copy_from_slice(&(value as u32).to_be_bytes());
    }
    assert_eq!(signer.verdict(&image), Err(Error::Signature));
}

#[test]
fn the_unsigned_place_of_external_data_cannot_bring_in_other_bytes() {
    let signer = Signer::new();
    let external = signer.shop.fit(&signer.source, "-k keys -E -p 0x2000");
    let with_data = |script: &str| {
        let mut image = signer.shop.changed(&external, &format!("{HELPERS}{script}"));
        image.resize(0x2000, 0);
        [&image, &external[0x2000..]].concat()
    };
    assert_eq!(
        signer.verdict(&with_data("fdtput -t x f /images/kernel data-position 2000")),
        Ok(KERNEL.clone())
    );
    for (script, refusal) in [
        ("fill /images/kernel", Error::Hash(Role::Kernel)),
        ("fdtput -t x f /images/kernel data-position 2004", Error::Hash(Role::Kernel)),
        ("fdtput -t x f /images/kernel data-size 7fffffff", Error::Damaged),
        ("fdtput -t x f /images/kernel data-position ffffff00", Error::Property("data")),
    ] {
        assert_eq!(signer.verdict(&with_data(script)), Err(refusal), "{script}");
    }
}

#[test]
fn a_signature_over_a_hash_that_can_be_forged_is_not_enough() {
    let signer = Signer::new();
    for weak in ["crc32", "md5", "sha1"] {
        let image = signer.signed_with(r#"algo = "sha256";"#, &format!(r#"algo = "{weak}";"#));
        assert_eq!(signer.verdict(&image), Err(Error::NoHash(Role::Kernel)));
        assert!(check(&image, Request::default()).unwrap().unhashed.is_none());
        let damaged = replaced(&image, &KERNEL[200..220], &[0; 20]);
        assert_eq!(check(&damaged, Request::default()).err(), Some(Error::Hash(Role::Kernel)));
    }
}

#[test]
fn no_changed_byte_changes_what_is_started() {
    let signer = Signer::new();
    let started = |image: &[u8]| {
        let checked = check(image, Request { configuration: None, key: Some(&signer.key) }).ok()?;
        let parts = Role::ALL.map(|role| checked.part(role).ok().map(|part| image[part].to_vec()));
        Some((checked.header(), parts))
    };
    let genuine = signer.genuine();
    let wanted = started(&genuine).unwrap();
    for (at, change) in (0..genuine.len()).flat_map(|at| [(at, 0x01), (at, 0x04)]) {
        let mut image = genuine.clone();
        image[at] ^= change;
        assert!(started(&image).is_none_or(|found| found == wanted), "byte {at}");
    }
}

#[test]
fn a_certificate_is_taken_as_people_save_it_and_other_files_are_named() {
    let shop = Workshop::default();
    let modulus = shop.shell("openssl x509 -noout -modulus -in keys/ours.crt").to_lowercase();
    let of = |script: &str| trusted_key(&shop.changed(&shop.get("keys/ours.crt"), script));
    for script in [
        "true",
        "sed -i 's/$/\\r/' f",
        "printf '\\357\\273\\277' >f; cat keys/ours.crt >>f; printf '\\n\\n' >>f",
        "openssl x509 -text -in keys/ours.crt >f",
        "openssl x509 -outform der -in keys/ours.crt >f",
    ] {
        assert_eq!(of(script).map(|key| format!("modulus={key}\n")), Ok(modulus.clone()), "{script}");
    }
    let new = |key| format!("openssl req -batch -x509 -nodes -subj /CN=x -keyout k -out f -newkey {key}");
    for (script, refusal) in [
        ("cp keys/ours.key f".to_owned(), CertificateError::PrivateKey),
        ("cat keys/*.crt >f".to_owned(), CertificateError::NotOne),
        (new("rsa:1024"), CertificateError::OtherKey),
        (new("rsa:2048 -pkeyopt rsa_keygen_pubexp:3"), CertificateError::OtherKey),
        (new("ed25519"), CertificateError::OtherKey),
    ] {
        assert_eq!(of(&script), Err(refusal), "{script}");
    }
}
