// The server draws every page. This keeps the open one current, and carries confirmations to and fro.

const RETRY_MS = 1000;
const TYPING_MS = 120;
const TOAST_MS = 6000;

const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
let source, retryTimer, typingTimer, toastTimer;

// The token leaves the address bar, for storage that no other port of this host can read.
function keepToken() {
  const url = new URL(location);
  if (!url.searchParams.has("token")) return;
  localStorage.setItem("token", url.searchParams.get("token"));
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// Changes `old` in place until it equals `next`, so that focus, selection and scrolling survive a redraw.
function merge(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.tagName === "DETAILS") next.open = old.open;
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const keyOf = (node) => node.id || node.nodeName;
  const unused = Map.groupBy(old.childNodes, keyOf);
  const children = [...next.childNodes].map((child) => {
    const twin = unused.get(keyOf(child))?.shift();
    if (twin?.nodeName !== child.nodeName) return child;
    merge(twin, child);
    return twin;
  });
  const kept = new Set(children);
  for (const child of [...old.childNodes]) if (!kept.has(child)) child.remove();
  let place = old.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else old.insertBefore(child, place);
  }
}

function redraw(html) {
  const next = parse(html).firstElementChild;
  const focused = document.activeElement;
  document.title = next.dataset.title;
  const wasAction = focused.matches("[data-ask]");
  merge(document.getElementById("page"), next);
  // A node loses the focus when it moves, as when its row changes places. A button goes once it has been used.
  const heir = focused.isConnected ? focused : wasAction && document.getElementById("actions");
  if (heir && heir !== document.activeElement) heir.focus({ preventScroll: true });
}

function disconnect() {
  source?.close();
  clearTimeout(retryTimer);
}

// A browser has six connections to a host, so a tab that nobody sees gives its own up.
function connect() {
  disconnect();
  if (document.hidden) return;
  source = new EventSource(location.href);
  source.addEventListener("page", (event) => {
    redraw(event.data);
    document.body.dataset.link = "up";
  });
  source.addEventListener("error", () => {
    document.body.dataset.link = "down";
    disconnect();
    retryTimer = setTimeout(connect, RETRY_MS);
  });
}

function search(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", filled.length ? `?${new URLSearchParams(filled)}` : location.pathname);
  connect();
}

async function send(query, options) {
  try {
    const response = await fetch(`?${query}`, options);
    const answer = parse(await response.text());
    if (answer.querySelector(".notice, form")) return { ok: response.ok, answer };
  } catch {
    // No answer is told in the same way as one that is not ours.
  }
  return { ok: false, answer: document.getElementById("no-answer").content.cloneNode(true) };
}

function show(answer) {
  dialog.replaceChildren(answer);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus]")?.focus();
}

async function act(form) {
  for (const button of form.elements) button.disabled = true;
  const headers = { Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` };
  const { ok, answer } = await send(form.dataset.do, { method: "POST", headers });
  if (!ok) return show(answer);
  dialog.close();
  toast.replaceChildren(answer);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MS);
}

function start() {
  keepToken();
  connect();
  document.addEventListener("visibilitychange", connect);
  addEventListener("beforeunload", disconnect);
  addEventListener("pageshow", (event) => event.persisted && connect());

  document.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-ask]");
    if (button) show((await send(button.dataset.ask)).answer);
  });
  document.addEventListener("input", ({ target: { form } }) => {
    if (!form?.hasAttribute("data-live")) return;
    clearTimeout(typingTimer);
    typingTimer = setTimeout(search, TYPING_MS, form);
  });
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.hasAttribute("data-live")) search(form);
    else if (event.submitter?.value === "confirm") act(form);
    else return;
    event.preventDefault();
  });
  document.addEventListener("keydown", (event) => {
    const field = document.getElementById("q");
    if (event.key !== "/" || !field || dialog.open || event.target === field) return;
    event.preventDefault();
    field.focus();
  });
}

if (!("locked" in document.body.dataset)) start();
