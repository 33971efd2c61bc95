// Conveniences only: every page works without this.

const status = document.getElementById("copied");
let clearing;

async function copy(text, words) {
  await navigator.clipboard.writeText(text);
  status.textContent = words;
  clearTimeout(clearing);
  clearing = setTimeout(() => (status.textContent = ""), 2000);
}

// A browser offers the clipboard only over HTTPS and on loopback.
if (navigator.clipboard) {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-copy-link]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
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

// In a long entry, the first marked word may be screens below where the link lands.
addEventListener("load", () => {
  const mark = document.querySelector(".transcript [aria-current] mark:not(summary *)");
  if (mark && mark.getBoundingClientRect().bottom > innerHeight) mark.scrollIntoView({ block: "center" });
});
