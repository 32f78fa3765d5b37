//! FIT images for tests that have no `mkimage`, signed with a key that is good for nothing else.

use num_bigint::BigUint;
use sha2::{Digest, Sha256};

/// The value of `trusted_key` for the images that are made here.
pub const KEY: &str = "\
    bbb74a700aa74fa16e116a34f5a5746d31dd342d633ec4a5cfd016a0a070a167d47714a4f34e9c70cae679da9c8f079a\
    fdef107bb2aaf84e07ba726ee4b047a96ae9663834a715e4f1348fc7e6f765939c6e25d3af3736d8bcf7334bb09ec837\
    976334ad7fcc398be661cff94b3e71bc8d846bac1b7ffa77d06c748e19b347d647b0ace0e1e4a436b3f6abf4766ee69b\
    03506201fa2f6b2f2866b19326079ab7f2bef63eaa9a07f30016ecf5a6deb3ed4f35fbe9ff17c5fa5e0dbbfe1dc6ca9a\
    b3d2216e41b49844765af83ed7c1752de0487f38406bfd516e681e81a306b0480448a2220249b0a950c5e4ec9da1f370\
    ee118a4bddc4ab5beeaac5c46c7812a3";

/// Its private exponent. Being published, it protects nothing.
const SECRET: &str = "\
    3a0c7fd9ef09775011f413b665e271031580f4d236572243ae6488a2ca8a99f73c5648cd8baa1b29ac2d22b08e6a92ad\
    04eae95b7f506cb1e0a4f11f46dc168517192f31a162ac1c1cd526c36832c838220f53e646d059c723848459db37f6ed\
    6e04d134f808c520f4b0f9b9fb614795c9e391d26abca44d69e828110b748bf9795e78c0a66a4c0aca42e052f3594776\
    71b3cb16b63524ddec5cfc1bf3b41b0a1131b0c94f916d08eb0fb622f0d6c9e653b00fb8349ee026febd3533c4f794e0\
    87aaa9b6b11b97d8480eaf37b6a9b7d1b7c65cc3968dffa32bb3f063fcdd864402392156597725c37b7f074e3a8da9ed\
    b14bfed8472d1ffe0e3285008f945bf1";

const NAMES: &str = "data\0type\0compression\0load\0entry\0algo\0value\0default\0\
                     kernel\0ramdisk\0fdt\0firmware\0script\0hashed-strings\0";
const DIGEST_INFO: &str = "3031300d060960864801650304020105000420";

/// A FIT image with one configuration. Each file has a role: `kernel`, `ramdisk`, `fdt`, `firmware` or `script`.
pub fn unsigned(files: &[(&str, &[u8])]) -> Vec<u8> {
    write(files, None).file()
}

/// The same, signed with [`KEY`].
pub fn signed(files: &[(&str, &[u8])]) -> Vec<u8> {
    let digest = write(files, Some(&[])).signed.chain_update(NAMES).finalize();
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let number = |hex: &str| BigUint::parse_bytes(hex.as_bytes(), 16).expect("it is hexadecimal");
    let message = number(&format!("01{}00{DIGEST_INFO}{digest}", "ff".repeat(202)));
    let signature = message.modpow(&number(SECRET), &number(KEY)).to_bytes_be();
    write(files, Some(&[vec![0; 256 - signature.len()], signature].concat())).file()
}

fn write(files: &[(&str, &[u8])], signature: Option<&[u8]>) -> Writer {
    let mut tree = Writer::default();
    tree.begin("").begin("images");
    for &(role, bytes) in files {
        tree.begin(role).unsigned("data", bytes).text("type", if role == "fdt" { "flat_dt" } else { role });
        tree.text("compression", if bytes.starts_with(b"\x04\x22\x4D\x18") { "lz4" } else { "none" });
        let address = 0x3000_8000_u32.to_be_bytes();
        tree.property("load", &address).property("entry", &address);
        tree.begin("hash").text("algo", "sha256").property("value", &Sha256::digest(bytes)).end().end();
    }
    tree.end().begin("configurations").unsigned("default", b"only\0").begin("only");
    files.iter().for_each(|(role, _)| _ = tree.text(role, role));
    if let Some(signature) = signature {
        tree.begin("signature").unsigned("algo", b"sha256,rsa2048\0").unsigned("value", signature);
        tree.unsigned("hashed-strings", &(NAMES.len() as u64).to_be_bytes()).end();
    }
    tree.end().end().end().token(&[9], &[], true);
    tree
}

/// A tree's tokens, and the hash of those that are signed.
#[derive(Default)]
struct Writer {
    tokens: Vec<u8>,
    signed: Sha256,
}

impl Writer {
    fn token(&mut self, words: &[usize], bytes: &[u8], is_signed: bool) -> &mut Self {
        let mut token = [&big_endian(words), bytes].concat();
        token.resize(token.len().next_multiple_of(4), 0);
        if is_signed {
            self.signed.update(&token);
        }
        self.tokens.extend(token);
        self
    }

    fn begin(&mut self, name: &str) -> &mut Self {
        self.token(&[1], format!("{name}\0").as_bytes(), true)
    }

    fn end(&mut self) -> &mut Self {
        self.token(&[2], &[], true)
    }

    fn property(&mut self, name: &str, value: &[u8]) -> &mut Self {
        self.token(&property_head(name, value), value, true)
    }

    fn unsigned(&mut self, name: &str, value: &[u8]) -> &mut Self {
        self.token(&property_head(name, value), value, false)
    }

    fn text(&mut self, name: &str, text: &str) -> &mut Self {
        self.property(name, format!("{text}\0").as_bytes())
    }

    /// The header, an empty list of reserved memory, the tokens and the names.
    fn file(&self) -> Vec<u8> {
        const TOKENS_AT: usize = 56;
        let (tokens, names) = (self.tokens.len(), NAMES.len());
        let header = [
            0xD00D_FEED,
            TOKENS_AT + tokens + names,
            TOKENS_AT,
            TOKENS_AT + tokens,
            40,
            17,
            16,
            0,
            names,
            tokens,
        ];
        [&big_endian(&header), &[0; 16][..], &self.tokens, NAMES.as_bytes()].concat()
    }
}

fn property_head(name: &str, value: &[u8]) -> [usize; 3] {
    [3, value.len(), NAMES.find(&format!("{name}\0")).expect("the name is listed")]
}

fn big_endian(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u32).to_be_bytes()).collect()
}
