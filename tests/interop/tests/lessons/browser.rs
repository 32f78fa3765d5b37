//! Headless Chromium, driven through ChromeDriver's WebDriver protocol.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use stepstone_interop::program;
use tempfile::TempDir;

/// The key under which WebDriver names an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const PATIENCE: Duration = Duration::from_secs(60);

/// A process that is ended when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended by itself.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Browser {
    session: String,
    _driver: Running,
    _profile: TempDir,
}

impl Browser {
    pub fn open(address: &str) -> Self {
        let spawned = program("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = Running(spawned.expect("`make interop` installs chromedriver"));
        let mut lines = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .unwrap();

        let profile = TempDir::new().unwrap();
        let mut arguments = vec![format!("--user-data-dir={}", profile.path().display())];
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1080,775";
        arguments.extend(quiet.split_whitespace().map(str::to_owned));
        // No name is looked up, so the page can get nothing from outside.
        arguments.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        // Chromium refuses to start its sandbox as root.
        arguments.extend((profile.path().metadata().unwrap().uid() == 0).then(|| "--no-sandbox".into()));

        let mut browser =
            Self { session: format!("http://127.0.0.1:{port}/session"), _driver: driver, _profile: profile };
        let wanted = json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.post("/url", json!({ "url": address }));
        browser
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        answer(minreq::post(format!("{}{path}", self.session)).with_body(body.to_string()))
    }

    fn element(&self, id: &str) -> Value {
        self.post("/element", json!({ "using": "css selector", "value": format!("#{id}") }))
    }

    /// The value of a JavaScript expression, in which `$(id)` finds an element.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = format!("const $ = (id) => document.getElementById(id); return {expression};");
        self.post("/execute/sync", json!({ "script": script, "args": [] }))
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        let started = Instant::now();
        while self.evaluate(condition) != true {
            assert!(
                started.elapsed() < PATIENCE,
                "never {condition}:\n{}",
                self.evaluate("document.body.innerText")
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Moves the mouse to each place in turn, counted from an element's middle, and there presses or lets go.
    pub fn mouse(&self, id: &str, steps: &[((i32, i32), &str)]) {
        let origin = self.element(id);
        let actions = steps.iter().flat_map(|((x, y), step)| {
            [
                json!({ "type": "pointerMove", "origin": origin, "x": x, "y": y, "duration": 0 }),
                json!({ "type": step, "button": 0 }),
            ]
        });
        let mouse = json!({ "type": "pointer", "id": "mouse", "actions": actions.collect::<Vec<_>>() });
        self.post("/actions", json!({ "actions": [mouse] }));
    }

    pub fn drag(&self, id: &str, from: (i32, i32), to: (i32, i32)) {
        self.mouse(id, &[(from, "pointerDown"), (to, "pointerUp")]);
    }

    pub fn click(&self, id: &str, place: (i32, i32)) {
        self.drag(id, place, place);
    }

    pub fn type_into(&self, id: &str, text: &str) {
        self.post(
            &format!("/element/{}/value", self.element(id)[ELEMENT].as_str().unwrap()),
            json!({ "text": text }),
        );
    }

    /// The window's contents as a PNG file.
    pub fn picture(&self) -> Vec<u8> {
        use base64::prelude::*;
        BASE64_STANDARD
            .decode(answer(minreq::get(format!("{}/screenshot", self.session))).as_str().unwrap())
            .unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // This is what ends Chromium.
        _ = minreq::delete(&self.session).send();
    }
}

#[track_caller]
fn answer(request: minreq::Request) -> Value {
    let response = request.send().unwrap();
    let mut body: Value = serde_json::from_slice(response.as_bytes()).unwrap();
    assert_eq!(response.status_code, 200, "{body}");
    body["value"].take()
}
