// Shows the simulated board, and passes on what the user does to it. The other end is mod.rs.

const PAUSE_MS = 30;
const KEPT_LINES = 1000;
const ESCAPE = "\x1b";
const KEYS = {
  Enter: "\r", Backspace: "\x7f", Tab: "\t", Escape: ESCAPE, Delete: `${ESCAPE}[3~`,
  ArrowUp: `${ESCAPE}[A`, ArrowDown: `${ESCAPE}[B`, ArrowRight: `${ESCAPE}[C`, ArrowLeft: `${ESCAPE}[D`,
  Home: `${ESCAPE}[H`, End: `${ESCAPE}[F`,
};

const part = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

async function call(name, body) {
  const response = await fetch(name, { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Each call waits for the one before it, so that a release never overtakes its press.
let lastCall = Promise.resolve();
function send(name, body) {
  lastCall = lastCall.then(() => call(name, body)).catch((error) => append([error.message]));
}
const command = (text) => send("do", text);

function scrolling(element, change) {
  const wasAtEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 4;
  change();
  if (wasAtEnd) element.scrollTop = element.scrollHeight;
}

function append(remarks) {
  scrolling(part("remarks"), () => part("remarks").append(remarks.map((remark) => `${remark}\n`).join("")));
}

// As much of a terminal as line editors need: the cursor moves only within the last line.
const terminal = {
  decoder: new TextDecoder(),
  lines: [],
  line: [],
  column: 0,
  sequence: "",

  write(bytes) {
    for (const character of this.decoder.decode(Uint8Array.from(bytes), { stream: true })) this.take(character);
    this.lines = this.lines.slice(-KEPT_LINES);
    const before = [...this.lines, this.line.slice(0, this.column).join("").padEnd(this.column)].join("\n");
    const cursor = make("mark", { textContent: this.line[this.column] || " " });
    const after = this.line.slice(this.column + 1).join("");
    scrolling(part("console"), () => part("console").replaceChildren(before, cursor, after));
  },

  take(character) {
    if (this.sequence || character === ESCAPE) {
      this.sequence += character;
      if (!/^.(\[[0-?]*)?$/.test(this.sequence)) this.control();
    } else if (character === "\n") {
      this.lines.push(this.line.join(""));
      [this.line, this.column] = [[], 0];
    } else if (character === "\r") {
      this.column = 0;
    } else if (character === "\b") {
      this.column = Math.max(0, this.column - 1);
    } else if (character === "\t") {
      this.column += 8 - (this.column % 8);
    } else if (character >= " ") {
      while (this.line.length < this.column) this.line.push(" ");
      this.line[this.column++] = character;
    }
  },

  control() {
    const [, digits, letter] = /^.\[(\d{0,3})(.)$/.exec(this.sequence) || [];
    this.sequence = "";
    if (letter === "C") this.column += Number(digits) || 1;
    if (letter === "D") this.column = Math.max(0, this.column - (Number(digits) || 1));
    if (letter === "K" || letter === "J") this.line = digits === "2" ? [] : this.line.slice(0, this.column);
  },
};

// What a key sends that is not text.
function controlCode(event) {
  if (event.metaKey || event.isComposing || (event.shiftKey && event.key === "Tab")) return undefined;
  if (!event.ctrlKey || event.altKey) return KEYS[event.key];
  // Copying and pasting stay the browser's.
  const isClipboard = event.key === "v" || (event.key === "c" && !getSelection().isCollapsed);
  return /^[a-z]$/.test(event.key) && !isClipboard ? String.fromCharCode(event.key.charCodeAt(0) % 32) : undefined;
}

// The element is editable only so that the browser passes on text, from input methods too. The board does the editing.
function listen(element) {
  const type = (event, text) => {
    event.preventDefault();
    if (text) send("type", text);
  };
  element.onkeydown = (event) => {
    if (controlCode(event)) type(event, controlCode(event));
  };
  element.onbeforeinput = (event) => type(event, event.inputType === "insertText" && event.data);
  element.onpaste = (event) => type(event, event.clipboardData.getData("text").replace(/\r?\n/g, "\r"));
  element.addEventListener("compositionend", (event) => {
    type(event, event.data);
    terminal.write([]);
  });
}

function makeKey(name) {
  const button = make("button", { id: name, type: "button", textContent: name, ariaPressed: "false" });
  const set = (down) => {
    if (button.ariaPressed !== String(down)) command(`${down ? "press" : "release"} ${name}`);
    button.ariaPressed = String(down);
  };
  // Dragging off a key leaves it down, so that it can be held through a reset. The next click lets it go.
  button.onpointerdown = () => set(true);
  button.onpointerup = button.onpointercancel = () => set(false);
  button.onkeydown = button.onkeyup = (event) => {
    if (event.key === " " || event.key === "Enter") set(event.type === "keydown");
  };
  return button;
}

function touch(event) {
  const screen = part("screen");
  const x = Math.floor((event.offsetX * screen.width) / screen.clientWidth);
  const y = Math.floor((event.offsetY * screen.height) / screen.clientHeight);
  command(`touch ${Math.max(0, x)},${Math.max(0, y)}`);
}

function setUp(state) {
  const [screen, knob] = [part("screen"), part("knob")];
  document.title = `${state.board} - Stepstone`;
  part("board").textContent = `Simulated ${state.board}`;
  part("leds").append(...state.leds.map((_, index) => make("span", { id: `LED${index + 1}`, role: "img" })));
  part("keys").append(...Array.from({ length: state.keys }, (_, index) => makeKey(`K${index + 1}`)));
  part("buzzer").hidden = state.buzzer === null;
  screen.onpointerdown = (event) => {
    screen.setPointerCapture(event.pointerId);
    touch(event);
  };
  screen.onpointermove = (event) => {
    if (screen.hasPointerCapture(event.pointerId)) touch(event);
  };
  screen.onlostpointercapture = () => command("lift");
  knob.oninput = () => command(`knob ${knob.value}`);
  part("reset").onclick = () => command("reset");
  for (const side of ["nand", "nor"]) part(side).onchange = () => command(`boot ${side}`);
  listen(part("console"));
}

function showState(text, stopped) {
  if (part("state").textContent !== text) part("state").textContent = text;
  part("state").className = stopped ? "stopped" : "";
}

function show(state, before) {
  showState(state.halted ? "Stopped at a broken rule. Reset starts it again." : "Running", state.halted);
  part("time").textContent = `${state.seconds.toFixed(1)} s of board time`;
  state.leds.forEach((look, index) => {
    const name = `LED${index + 1}`;
    Object.assign(part(name), { className: `led ${look}`, title: `${name} is ${look}` });
  });
  part("buzzer").textContent = `Buzzer ${state.buzzer}`;
  part("buzzer").className = state.buzzer === "off" ? "" : "sounding";
  part("reading").textContent = state.knob;
  if (document.activeElement !== part("knob")) part("knob").value = state.knob;
  if (state.boot !== before.boot) part(state.boot).checked = true;
  part("dark").textContent = state.dark ? `Dark: ${state.dark}` : "";
  if (state.console.length > 0 || !before.board) terminal.write(state.console);
  if (state.remarks.length > 0) append(state.remarks);
}

function draw(buffer) {
  const [width, height] = [0, 4].map((offset) => new DataView(buffer).getUint32(offset, true));
  const [rgb, image] = [new Uint8Array(buffer, 8), new ImageData(width, height)];
  for (let from = 0, to = 0; from < rgb.length; from += 3, to += 4) {
    image.data[to] = rgb[from];
    image.data[to + 1] = rgb[from + 1];
    image.data[to + 2] = rgb[from + 2];
    image.data[to + 3] = 255;
  }
  Object.assign(part("screen"), { width, height }).getContext("2d").putImageData(image, 0, 0);
}

async function follow() {
  for (let before = { seen: { console: 0, remarks: 0 } }; ; ) {
    const state = await (await call("state", JSON.stringify(before.seen))).json();
    if (!before.board) setUp(state);
    show(state, before);
    if (state.frame !== before.frame) draw(await (await call("screen")).arrayBuffer());
    before = state;
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}

follow().catch(() => showState("The run is over.", true));
