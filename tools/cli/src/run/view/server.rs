//! The web server behind `--view`. It listens on loopback, and answers only under a secret path, so that neither other
//! users of this computer nor other pages in the browser can reach the board.

use anyhow::{Result, anyhow};
use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use tiny_http::{Header, Method, Request, Response, Server};

/// The most that can be typed or pasted at once.
const LARGEST_BODY: u64 = 1 << 20;
const FILES: [(&str, &str, &str); 3] = [
    ("", "text/html; charset=utf-8", include_str!("page.html")),
    ("page.css", "text/css", include_str!("page.css")),
    ("page.js", "text/javascript", include_str!("page.js")),
];
const HEADERS: [(&str, &str); 4] = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
];

/// A request that only the board's thread can answer.
pub struct Call {
    pub name: String,
    pub body: Vec<u8>,
    pub answer: Sender<Result<Vec<u8>>>,
}

/// Starts to serve. Returns the page's address, and its calls as they come.
pub fn start(port: u16) -> Result<(String, Receiver<Call>)> {
    let server = Server::http((Ipv4Addr::LOCALHOST, port))
        .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))?;
    let secret = format!("/{:016x}{:016x}/", getrandom::u64()?, getrandom::u64()?);
    let address = format!("http://{}{secret}", server.server_addr());
    let (calls, receiver) = channel();
    thread::spawn(move || {
        for request in server.incoming_requests() {
            // A client that stalls holds up only its own request.
            let (secret, calls) = (secret.clone(), calls.clone());
            thread::spawn(move || respond(request, &secret, &calls));
        }
    });
    Ok((address, receiver))
}

fn respond(mut request: Request, secret: &str, calls: &Sender<Call>) {
    let name = request.url().strip_prefix(secret).map(str::to_owned);
    let file = FILES.iter().find(|(file, ..)| Some(*file) == name.as_deref());
    let (status, kind, body) = match (request.method(), name, file) {
        (Method::Get, _, Some(&(_, kind, text))) => (200, kind, text.into()),
        (Method::Post, Some(name), None) => match call(name, &mut request, calls) {
            Ok(answer) => (200, "application/octet-stream", answer),
            Err(error) => (400, "text/plain; charset=utf-8", error.to_string().into()),
        },
        _ => (404, "text/plain", "Open the whole address that stepstone printed.\n".into()),
    };
    let headers = HEADERS.into_iter().chain([("Content-Type", kind)]);
    let headers = headers.filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    // A page that has been closed needs no answer.
    _ = request
        .respond(headers.fold(Response::from_data(body).with_status_code(status), Response::with_header));
}

fn call(name: String, request: &mut Request, calls: &Sender<Call>) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    request.as_reader().take(LARGEST_BODY + 1).read_to_end(&mut body)?;
    anyhow::ensure!(body.len() as u64 <= LARGEST_BODY, "at most 1 MiB can be sent at once");
    let (answer, answered) = channel();
    calls
        .send(Call { name, body, answer })
        .ok()
        .and_then(|()| answered.recv().ok())
        .ok_or(anyhow!("the run is over"))?
}
