//! The commands that scripts are made of.

use super::env::set_variable;
use super::from_ram::file_address;
use super::memory::{peek, text_at, unit};
use crate::board::Board;
use crate::commands::{Args, Command, Failure, NotSet, copy_of_script};
use crate::error::Text;
use crate::{errors, println};
use alloc::string::String;
use alloc::vec::Vec;
use stepstone_fit as fit;
use stepstone_formats::script;
use stepstone_io::number::{decimal, hex};
use stepstone_shell::{self as shell, SCRIPT_LIMIT, Status, TEXT_LIMIT, expression, pattern};
use ufmt::uwrite;

errors! {
    enum Error {
        NotANumber(word: Text) => "{} is not a hexadecimal number of 32 bits",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "source",
        usage: "source [ADDRESS]",
        help: "run a script that mkimage -T script has made\nautoscr is its older name.",
        run: source,
    },
    Command {
        name: "test",
        usage: "test A =|!=|<|> B\ntest A -eq|-ne|-lt|-le|-gt|-ge B\ntest -z|-n A\ntest -e mmc DEVICE FILE",
        help: "compare text or numbers, or look for a file\n\
               Numbers are decimal unless they start with 0x or 0. Combine tests with !, -a and -o.",
        run: test,
    },
    Command {
        name: "itest",
        usage: "itest[.b|.w|.l|.s] [*]A ==|!=|<|<=|>|>= [*]B",
        help: "compare hexadecimal numbers, or with .s text\n*A is what memory holds at A. -eq and its like work too.",
        run: itest,
    },
    Command {
        name: "setexpr",
        usage: "setexpr[.b|.w|.l] NAME [*]A [+|-|*|/|%|&|^ [*]B]\n\
                setexpr.s NAME [*]A [+ [*]B]\n\
                setexpr NAME sub|gsub PATTERN NEW [TEXT]",
        help: "set a variable to a result, in hexadecimal\n\
               | works too. sub replaces the first match of a regular expression in TEXT or the variable, gsub all.",
        run: setexpr,
    },
    Command { name: "true", usage: "true", help: "do nothing, and succeed", run: |_, _| Ok(()) },
    Command {
        name: "false",
        usage: "false",
        help: "do nothing, and fail",
        run: |_, _| Err(Failure::quiet()),
    },
    Command { name: "exit", usage: "exit [CODE]", help: "leave the script that is running", run: exit },
    Command { name: "showvar", usage: "showvar [NAME...]", help: "print local variables", run: showvar },
];

fn source(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let address = file_address(board, args.optional_hex(0)?);
    board.allow_using(address)?;
    let (file, request) = (board.ram.file(address)?, board.trust.request());
    let text = if fit::is_fit(file) || request.key.is_some() {
        fit::payload(file, fit::Role::Script, request)?
    } else {
        script::text(file)?
    };
    if text.len() > SCRIPT_LIMIT {
        return Err(shell::Error::ScriptTooLong.into());
    }
    let copy = copy_of_script(text)?;
    args.shell.run_bytes(board, &copy)
}

fn answer(holds: bool) -> Result<(), Failure> {
    Failure::unless_success(if holds { Status::Success } else { Status::No })
}

fn test(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let words: Vec<_> = args.from(0).collect();
    answer(expression::test(&words, &mut |[interface, device, path]| {
        super::sd::files::exists(board, interface, device, path)
    })?)
}

/// The number that a word is, or that it points to with a `*`.
fn number(word: &str, unit: u32) -> Result<u32, Failure> {
    let digits = word.strip_prefix('*');
    let value = hex(digits.unwrap_or(word)).ok_or_else(|| Error::NotANumber(word.into()))?;
    if digits.is_some() { peek(value, unit) } else { Ok(value) }
}

/// The text that a word is, or that it points to with a `*`.
fn text<'a>(board: &'a Board, word: &'a str) -> Result<&'a str, Failure> {
    word.strip_prefix('*').and_then(hex).map_or(Ok(word), |address| text_at(board, address))
}

fn itest(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let (left, operator, right) = (args.word(0)?, args.word(1)?, args.word(2)?);
    let order = if args.suffix() == "s" {
        text(board, left)?.cmp(text(board, right)?)
    } else {
        // As in U-Boot, a whole word has a sign and the smaller units have none.
        let unit = unit(args)?;
        let value =
            |word| number(word, unit).map(|value| (value & u32::MAX >> (32 - 8 * unit)).cast_signed());
        value(left)?.cmp(&value(right)?)
    };
    answer(expression::compare(operator, order)?)
}

fn setexpr(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (name, first) = (args.word(0)?, args.word(1)?);
    if matches!(first, "sub" | "gsub") && args.len() > 3 {
        return substitute(board, args, name, first == "gsub");
    }
    args.at_most(4)?;
    let second = args.get(2).map(|operator| args.word(3).map(|word| (operator, word))).transpose()?;
    let value = match (args.suffix(), second) {
        ("s", None) => String::from(text(board, first)?),
        ("s", Some(("+", word))) => String::from(text(board, first)?) + text(board, word)?,
        ("s", _) => return Err(expression::Error::UnknownOperator.into()),
        _ => {
            let unit = unit(args)?;
            let mut value = number(first, unit)?;
            if let Some((operator, word)) = second {
                value = expression::calculate(value, operator, number(word, unit)?)?;
            }
            let mut digits = heapless::String::<8>::new();
            // Eight digits hold any `u32`.
            let _ = uwrite!(digits, "{:x}", value);
            digits.as_str().into()
        }
    };
    set_variable(board, name, &value)
}

fn substitute(board: &mut Board, args: &Args, name: &str, all: bool) -> Result<(), Failure> {
    args.at_most(5)?;
    let old = args.get(4).or(board.settings.get(name)).ok_or_else(|| NotSet::Name(name.into()))?;
    let (mut new, mut fits) = (heapless::Vec::<u8, TEXT_LIMIT>::new(), true);
    let put = &mut |piece: &[u8]| fits &= new.extend_from_slice(piece).is_ok();
    if !pattern::substitute(old, args.word(2)?, args.word(3)?, all, put)? {
        println!("{}: No match", old);
        return answer(false);
    } else if !fits {
        return Err(shell::Error::TooLong.into());
    }
    let new = str::from_utf8(&new).map_err(|_| shell::Error::NotText)?;
    println!("{}={}", name, new);
    set_variable(board, name, new)
}

fn exit(board: &mut Board, args: &Args) -> Result<(), Failure> {
    // Even with a faulty code, what follows was not meant to run.
    board.script.exit();
    args.at_most(1)?;
    match args.get(0).map_or(Some(0), decimal).map(u8::try_from) {
        Some(Ok(0)) => Ok(()),
        Some(Ok(code)) => Failure::unless_success(Status::Failed(code)),
        _ => Err(args.misuse()),
    }
}

fn showvar(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let locals = board.locals.get_or_insert_default();
    for (name, value) in locals.iter().filter(|_| args.is_empty()) {
        println!("{}={}", name, value);
    }
    for name in args.from(0) {
        println!("{}={}", name, locals.get(name).ok_or_else(|| NotSet::Name(name.into()))?);
    }
    Ok(())
}
