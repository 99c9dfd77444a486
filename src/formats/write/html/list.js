// The list and its filters. The address holds both the filters and the open threads.

const form = byId("filters");
const SEVERITIES = ["info", "low", "medium", "high", "critical"];
const STATES = [...ACTIVE, "dismissed", "deferred", "suppressed", "resolved"];
// Rows are made as they are scrolled to, and details when they are opened.
const ROWS_AT_ONCE = 100;

// A thread stands under the first heading whose test it passes.
const SECTIONS = [
  ["Blocking", (thread) => thread.blocks],
  ["This change, not blocking", (thread) => isActive(thread) && thread.own],
  ["Backlog: there before this change", isActive],
  ["Set aside", (thread) => thread.state !== "resolved"],
  ["Resolved", () => true],
];

// Each filter is a list of [value, label, test], and starts at its first. "all" lets everything pass.
const everything = (label) => ["all", label, () => true];
const reviewers = [...new Set(data.threads.flatMap(reviewersOf))].sort();
const FILTERS = {
  origin: [
    everything("This change and backlog"),
    ["change", "This change", (thread) => thread.own],
    ["backlog", "Backlog", (thread) => !thread.own],
  ],
  state: [
    ["active", "Active", isActive],
    ["blocking", "Blocking", (thread) => thread.blocks],
    ["needs-you", "Needs you", (thread) => thread.needsYou || thread.state === "contested"],
    everything("All states"),
    ...STATES.map((state) => [state, state, (thread) => thread.state === state]),
  ],
  severity: [
    everything("Any severity"),
    ...SEVERITIES.slice(1).map((least) => [least, `${least} and above`,
      (thread) => SEVERITIES.indexOf(thread.severity) >= SEVERITIES.indexOf(least)]),
  ],
  reviewer: [
    everything("Any reviewer"),
    ...reviewers.map((name) => [`by-${name}`, name, (thread) => reviewersOf(thread).includes(name)]),
  ],
};

let opened = new Set();
let matching = [];
let shown = 0;
// One search is one step in the browser's history, however many keys it took.
let isTyping = false;

function row(thread) {
  const tags = [
    thread.blocks && "blocking",
    thread.state !== "open" && thread.state,
    thread.needsYou && "needs you",
    thread.fileMissing && "file not found",
  ];
  const node = element("details", isActive(thread) ? "" : "inactive", element("summary", "",
    element("span", `severity ${thread.severity}`, thread.severity),
    element("span", "title", ...prose(thread.title), ...tags.map((tag) => tag && element("span", `tag ${tag}`, ` ${tag}`))),
    element("span", "place", placeOf(thread)),
    element("span", "reviewer", reviewersOf(thread).join(", "))));
  const fill = () => node.open && node.children.length === 1 && node.append(detail(thread));
  node.id = `thread-${thread.id}`;
  node.open = opened.has(thread.id);
  fill();
  node.addEventListener("toggle", () => {
    fill();
    if (!node.isConnected || node.open === opened.has(thread.id)) return;
    opened[node.open ? "add" : "delete"](thread.id);
    writeAddress(false);
  });
  return node;
}

function showMore() {
  for (const end = Math.min(shown + ROWS_AT_ONCE, matching.length); shown < end; shown++) {
    const { section } = matching[shown];
    if (section !== matching[shown - 1]?.section) {
      const count = matching.filter((thread) => thread.section === section).length;
      byId("threads").append(element("h2", "", `${SECTIONS[section][0]} (${number(count)})`));
    }
    byId("threads").append(row(matching[shown]));
  }
  byId("more").hidden = shown >= matching.length;
}

// Its words, and every id in its detail.
function searchText(thread) {
  const names = membersOf(thread).flatMap((it) => [it.id, it.address, it.reviewer, it.title]);
  const ids = JSON.stringify([thread.steps, thread.rivals, thread.aliases]).match(/\b[0-9a-f]{7,8}(\/\w+)?\b/g) ?? [];
  const earlier = thread.steps.map((step) => step.earlierTitle);
  return [...names, ...ids, ...earlier, thread.body, thread.rule, thread.scope, placeOf(thread)].join(" ").toLowerCase();
}

// The page prints ids of 8 digits and commits of 7, and people paste whole ones.
function spellings(word) {
  return [word, ...[8, 7].map((digits) => word.replace(/^[0-9a-f]{9,}/, (id) => id.slice(0, digits)))];
}

function showHiddenMatches(hidden, tests) {
  const hiding = tests.filter(([, test]) => !hidden.every(test)).map(([name]) => name);
  const show = button("Show all matches", () => {
    for (const name of hiding) form.elements[name].value = "all";
    applyFilters();
    writeAddress(false);
    form.elements.search.focus();
  });
  const text = `${counted(hidden.length, "matching thread")} hidden by the ${hiding.join(" and ")} filter. `;
  byId("hidden-matches").replaceChildren(hidden.length ? element("p", "banner", text, show) : "");
}

function applyFilters() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean).map(spellings);
  const tests = Object.entries(FILTERS).map(([name, choices]) => [name, choices[form.elements[name].selectedIndex][2]]);
  const passes = (thread) => tests.every(([, test]) => test(thread));
  const found = data.threads.filter((thread) =>
    words.every((word) => word.some((it) => (thread.text ??= searchText(thread)).includes(it))));
  [matching, shown] = [found.filter(passes), 0];
  showHiddenMatches(words.length ? found.filter((thread) => !passes(thread)) : [], tests);
  byId("matches").textContent = `${number(matching.length)} of ${number(data.threads.length)}`;
  byId("threads").replaceChildren(matching.length ? "" : element("p", "", "No thread matches."));
  showMore();
}

function writeAddress(isSearch) {
  const chosen = Object.keys(FILTERS).filter((name) => form.elements[name].selectedIndex > 0);
  const parts = [...["search", ...chosen].map((name) => [name, form.elements[name].value]), ["open", [...opened].join("-")]];
  const address = `#${new URLSearchParams(parts.filter(([, value]) => value))}`;
  history[isSearch && isTyping ? "replaceState" : "pushState"](null, "", address);
  isTyping = isSearch;
}

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  form.elements.search.value = parts.get("search") ?? "";
  for (const [name, choices] of Object.entries(FILTERS)) {
    form.elements[name].selectedIndex = Math.max(0, choices.findIndex(([value]) => value === parts.get(name)));
  }
  [opened, isTyping] = [new Set(parts.get("open")?.split("-")), false];
  applyFilters();
  const latest = [...opened].at(-1);
  const position = matching.findIndex((thread) => thread.id === latest);
  while (shown <= position) showMore();
  byId(`thread-${latest}`)?.querySelector("summary").focus();
}

for (const thread of data.threads) thread.section = SECTIONS.findIndex(([, test]) => test(thread));
data.threads.sort((a, b) => a.section - b.section);
for (const [name, choices] of Object.entries(FILTERS)) {
  form.elements[name].append(...choices.map(([value, label]) => new Option(label, value)));
}
form.addEventListener("input", (event) => {
  applyFilters();
  writeAddress(event.target.name === "search");
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
addEventListener("popstate", readAddress);
new IntersectionObserver(([end]) => end.isIntersecting && showMore(), { rootMargin: "600px" }).observe(byId("more"));
readAddress();
