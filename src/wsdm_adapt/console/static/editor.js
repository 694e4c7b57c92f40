// Adds highlighting and checks-as-you-type to the policy form, which also works without this.
// Each text area stays the real control, made transparent over a coloured copy of its text.

const PAUSE_MILLISECONDS = 400;
const TOKEN = /(#.*|"(?:[^"\\]|\\.)*"?|[A-Za-z]\w*\??|\d+(?:\.\d+)?)/;

const form = document.querySelector("#editor");
const verdict = document.querySelector("#verdict");
const reserved = new Set(form.dataset.reserved.split(" "));
const areas = [...form.querySelectorAll("textarea")];
let isUnsaved = "changed" in form.dataset;
let timer;
let latestCheck;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function kindOf(token, following) {
  if (token.startsWith("#")) return "comment";
  if (token.startsWith('"')) return "string";
  if (/^\d/.test(token)) return "literal";
  if (reserved.has(token)) return "keyword";
  return following.startsWith("(") ? "function" : "";
}

function paintLine(text) {
  const parts = text.split(TOKEN).map((part, at, all) => {
    const kind = at % 2 ? kindOf(part, all[at + 1]) : "";
    return kind ? element("span", kind, part) : part;
  });
  return element("div", "line", ...parts);
}

function paint(area) {
  const copy = area.previousElementSibling;
  const lines = area.value.split("\n");
  lines.forEach((text, at) => {
    const painted = copy.children[at];
    if (!painted) copy.append(paintLine(text));
    else if (painted.textContent !== text) painted.replaceWith(paintLine(text));
  });
  while (copy.children.length > lines.length) copy.lastChild.remove();
}

function locate({ file, line }) {
  const area = areas.find((each) => each.dataset.file === file);
  return [area, area?.previousElementSibling.children[line - 1]];
}

function markFaults() {
  for (const line of form.querySelectorAll(".faulty")) line.classList.remove("faulty");
  for (const place of form.querySelectorAll(".bad .place")) {
    locate(place.dataset)[1]?.classList.add("faulty");
  }
}

function goTo(place) {
  const [area, line] = locate(place);
  if (!line) return;
  const before = area.value.split("\n").slice(0, place.line - 1);
  const at = before.reduce((sum, text) => sum + text.length + 1, (place.column ?? 1) - 1);
  area.closest("details")?.setAttribute("open", "");
  area.setSelectionRange(at, at);
  area.focus({ preventScroll: true });
  line.scrollIntoView({ block: "center" });
}

function describe(problem) {
  if (!problem) return element("p", "notice good", "No errors that show without running it.");
  const { cause, ...at } = problem;
  if (!at.line) return element("p", "notice bad", cause);
  const place = element("button", "place", `${at.file}:${at.line}`);
  place.type = "button";
  Object.assign(place.dataset, at);
  return element("p", "notice bad", place, " ", cause);
}

async function check() {
  const body = new URLSearchParams(new FormData(form));
  body.set("action", "check");
  // The form's buttons are named "action", which hides the property.
  const asked = fetch(form.getAttribute("action"), { method: "POST", body })
    .then((response) => response.json())
    .catch(() => null);
  latestCheck = asked;
  const reply = await asked;
  if (asked !== latestCheck) return;
  if (reply) {
    verdict.replaceChildren(describe(reply.problem));
    document.querySelector("#plan").innerHTML = reply.plan;
  } else {
    const excuse = "Not checked: the site did not answer, or you have been signed out. Dry run keeps your draft.";
    verdict.replaceChildren(element("p", "notice warn", excuse));
  }
  markFaults();
}

for (const area of areas) {
  const copy = element("div", "painted");
  copy.setAttribute("aria-hidden", "true");
  const layers = element("div", "layers", copy);
  area.replaceWith(element("div", "source", layers));
  layers.append(area);
  paint(area);
  const isSnippet = area.name === "snippet";
  area.addEventListener("input", () => {
    paint(area);
    if (isSnippet) return;
    isUnsaved = true;
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE_MILLISECONDS);
  });
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      form.querySelector(`[value=${isSnippet ? "try-snippet" : "dry-run"}]`).click();
    }
  });
}
markFaults();

form.addEventListener("click", ({ target }) => {
  if (target.matches(".place")) goTo(target.dataset);
});
form.addEventListener("submit", ({ submitter }) => {
  form.elements.open.value = form.querySelector(".file[open] textarea")?.dataset.file ?? "";
  // These two leave the draft behind. The other buttons send it along.
  isUnsaved &&= ["use-files", "roll-back"].includes(submitter.value);
});
addEventListener("beforeunload", (event) => {
  if (isUnsaved) event.preventDefault();
});
