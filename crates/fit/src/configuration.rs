//! Choosing a configuration, and checking everything that it names.

use crate::hash::{self, Digests};
use crate::image::{self, Image, text};
use crate::{Error, Role, signature};
use core::ops::Range;
use stepstone_formats::fdt::{Node, Tree};
use stepstone_formats::image::Kind;
use stepstone_formats::image::uimage::Header;

/// Properties of a configuration that ask for more to be loaded than we load.
const UNSUPPORTED: [&str; 3] = ["loadables", "fpga", "setup"];

/// What the user and the board ask of a file.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The configuration's name, if not the default one.
    pub configuration: Option<&'a str>,
    /// The value of [`TRUSTED_KEY`](crate::TRUSTED_KEY), if the board has one.
    pub key: Option<&'a str>,
}

/// A configuration whose images match their hashes, and whose signature is right if one was asked for.
#[derive(Clone, Debug)]
pub struct Checked {
    parts: [Option<Range<usize>>; Role::ALL.len()],
    header: Option<Header>,
    /// The file's length, without any padding that a transfer added.
    pub length: usize,
    /// An image that has no hash, which only a board without a key lets pass.
    pub unhashed: Option<Role>,
}

impl Checked {
    /// Where in the file the image for a role is.
    pub fn part(&self, role: Role) -> Result<Range<usize>, Error> {
        self.parts[role as usize].clone().ok_or(Error::NoImage(role))
    }

    /// The kernel's properties, as the header of a uImage would give them, but for the checksum.
    pub fn header(&self) -> Result<Header, Error> {
        self.header.ok_or(Error::NoImage(Role::Kernel))
    }
}

/// Whether a file starts as a FIT image does. So does any other device tree, which [`check`] refuses.
pub fn is_fit(head: &[u8]) -> bool {
    Kind::of(head) == Kind::DeviceTree
}

/// Checks a whole file.
pub fn check(file: &[u8], request: Request) -> Result<Checked, Error> {
    check_with(file, request, &Digests::default())
}

/// The loader or script in a FIT image or, if the board has no key, any other file as it is.
pub fn payload<'a>(file: &'a [u8], role: Role, request: Request) -> Result<&'a [u8], Error> {
    if is_fit(file) || request.key.is_some() {
        Ok(&file[check(file, request)?.part(role)?])
    } else {
        Ok(file)
    }
}

/// The names of a file's configurations, and whether each is the default.
pub fn configurations(file: &[u8]) -> impl Iterator<Item = (&str, bool)> {
    let all = Tree::new(file).ok().and_then(|tree| tree.root().child("configurations"));
    let default = all.and_then(|all| text(all, "default"));
    all.into_iter()
        .flat_map(|all| all.children())
        .map(move |node| (node.name(), Some(node.name()) == default))
}

pub(crate) fn check_with(file: &[u8], request: Request, digests: &Digests) -> Result<Checked, Error> {
    if !is_fit(file) {
        return Err(if request.key.is_some() { Error::Unsigned } else { Error::NotAFit });
    }
    let tree = Tree::new(file).map_err(|_| Error::Damaged)?;
    let images = only_child(tree.root(), "images")?.ok_or(Error::NotAFit)?;
    let configurations = only_child(tree.root(), "configurations")?.ok_or(Error::NotAFit)?;
    let name = request.configuration.or(text(configurations, "default")).ok_or(Error::NoConfiguration)?;
    let configuration = only_child(configurations, name)?.ok_or(Error::NoConfiguration)?;
    // `mkimage -f auto` names the kernel under `loadables` too.
    let kernel = configuration.property(Role::Kernel.name());
    let asks_for_more = |name: &&str| configuration.property(name).is_some_and(|image| Some(image) != kernel);
    if let Some(name) = UNSUPPORTED.into_iter().find(asks_for_more) {
        return Err(Error::Unsupported(name));
    }

    let mut used = heapless::Vec::<Image, { Role::ALL.len() }>::new();
    for role in Role::ALL.into_iter().filter(|role| configuration.property(role.name()).is_some()) {
        let name = text(configuration, role.name()).ok_or(Error::Unsupported("lists of images"))?;
        let node = only_child(images, name)?.ok_or(Error::NoImage(role))?;
        used.extend([Image::new(tree, node, role, file.len())?]);
    }
    if let Some(key) = request.key {
        signature::check(tree, configuration, &used, key)?;
    }

    let length = extents(tree).map(|data| data.end).fold(tree.bytes().len(), usize::max);
    if length > file.len() {
        return Err(Error::Damaged);
    }
    let mut checked = Checked { parts: Default::default(), header: None, length, unhashed: None };
    for image in &used {
        if !hash::check(image, file, digests, request.key.is_some())? {
            checked.unhashed = Some(image.role);
        }
        checked.parts[image.role as usize] = Some(image.data.clone());
        if image.role == Role::Kernel {
            checked.header = Some(image.header()?);
        }
    }
    Ok(checked)
}

/// Where the bytes of all images are, whichever configuration they belong to.
pub(crate) fn extents(tree: Tree<'_>) -> impl Iterator<Item = Range<usize>> {
    let images = tree.root().child("images").into_iter().flat_map(|images| images.children());
    images.filter_map(move |node| image::data(tree, node))
}

/// The child of exactly this name. `kernel@1` is not `kernel`, and two of one name are refused, so a name
/// means the same node to the signer as to us.
fn only_child<'a>(parent: Node<'a>, name: &str) -> Result<Option<Node<'a>>, Error> {
    let mut found = parent.children().filter(|child| child.name() == name);
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(Error::Ambiguous),
    }
}
