// Conveniences only: every page works without this.

// Times. The server writes them, so it is told the reader's zone, and a page made without knowing it is asked for again.

const zoneName = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
const zoneOffset = new Date().toString().match(/GMT([+-]\d{4})/)?.[1] ?? "";
const zone = `${zoneName}|${zoneOffset}`;
const { zone: pageZone, repeatable } = document.documentElement.dataset;
if (zone !== (pageZone || "UTC|+0000")) {
  const cookie = `brain-zone=${zone}`;
  const wasKnown = document.cookie.includes(cookie);
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (repeatable && !wasKnown && document.cookie.includes(cookie)) location.reload();
}

// Copying. A browser offers the clipboard only over HTTPS and on loopback.

const status = document.getElementById("copied");
let clearing;

async function copy(text, words) {
  await navigator.clipboard.writeText(text);
  status.textContent = words;
  clearTimeout(clearing);
  clearing = setTimeout(() => (status.textContent = ""), 2000);
}

function isPlainClick(event) {
  return !(event.ctrlKey || event.metaKey || event.shiftKey);
}

if (navigator.clipboard) {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-copy-link]");
    if (link && isPlainClick(event)) {
      event.preventDefault();
      copy(link.href, "Link copied").catch(() => location.assign(link.href));
    }
  });
  for (const command of document.querySelectorAll("pre.command")) {
    const button = Object.assign(document.createElement("button"), { textContent: "Copy", className: "copy" });
    button.addEventListener("click", () => copy(command.textContent, "Copied"));
    command.after(button);
  }
}

// The reader's place. A link that shows the same page another way leaves a note for the page that follows.

function leaveNote(note) {
  sessionStorage.setItem("place", JSON.stringify({ path: location.pathname, ...note }));
}

// What the reader is most likely looking at: the entry that they came for, or else the first message in view.
function placeInView() {
  const floor = document.querySelector(".transcript > .toolbar").getBoundingClientRect().bottom;
  const inView = [...document.querySelectorAll(".transcript > :is(article, details)")].filter((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > floor && top < innerHeight;
  });
  const passage =
    inView.find((element) => element.matches("[aria-current], :has([aria-current])")) ??
    inView.find((element) => element.matches("article")) ??
    inView[0];
  return { id: passage?.id, top: passage?.getBoundingClientRect().top, floor };
}

for (const link of document.querySelectorAll("a[data-keep-place]")) {
  link.addEventListener("click", (event) => {
    if (!isPlainClick(event)) return;
    link.hash = "";
    leaveNote(placeInView());
  });
}

for (const link of document.querySelectorAll("a[data-keep-focus]")) {
  link.addEventListener("click", () => leaveNote({ focus: link.id }));
}

document.getElementById("find")?.addEventListener("submit", (event) => {
  const clear = document.getElementById("clear-find");
  if (event.target.elements.find.value.trim()) {
    leaveNote({ focus: "next-match" });
  } else {
    event.preventDefault();
    clear?.click();
  }
});

addEventListener("pageshow", () => {
  const note = JSON.parse(sessionStorage.getItem("place"));
  sessionStorage.removeItem("place");
  if (note?.path !== location.pathname) return;
  const passage = document.getElementById(note.id);
  if (passage) {
    const { top, height } = passage.getBoundingClientRect();
    const isStillInView = note.top + height > note.floor; // it is shorter if it has just been folded
    scrollBy(0, top - (isStillInView ? note.top : note.floor));
  }
  document.getElementById(note.focus)?.focus({ preventScroll: true });
});
