// Shows the data. Text from reviewers only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const form = byId("filters");
const blockers = new Set(data.blockers);
const SEVERITIES = ["info", "low", "medium", "high", "critical"];
const ACTIVE = ["open", "uncertain", "contested"];
const STATES = [...ACTIVE, "dismissed", "deferred", "suppressed", "resolved"];
// Rows are made as they are scrolled to, and details when they are opened.
const ROWS_AT_ONCE = 100;

const number = (count) => count.toLocaleString();
const dollars = (micros) => `$${(micros / 1e6).toFixed(2)}`;
const isActive = (thread) => ACTIVE.includes(thread.state);
const needsYou = (thread) => thread.needsYou || thread.state === "contested";
// A row stands for its own thread, and for those of the reviewers that agree.
const membersOf = (thread) => [thread, ...(thread.also ?? [])];
const reviewersOf = (thread) => membersOf(thread).map((it) => it.reviewer);
const placeOf = (thread) => (thread.path ?? "") + (thread.line ? `:${thread.line}` : "");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// Reviewers put names of code between backticks.
function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));
}

function showHeader() {
  const subject = [data.change, data.commit].filter(Boolean).join(" at ");
  byId("subject").textContent = subject;
  document.title = `git review: ${subject}`;
  const [tone, words] = blockers.size ? ["blocked", `${number(blockers.size)} blocking`]
    : data.unreviewed.length ? ["not-reviewed", "Not reviewed"]
    : ["passed", "Passed"];
  byId("verdict").classList.add(tone);
  byId("verdict").textContent = words;
  const banner = (why) => element("p", "banner", element("strong", "", "Not reviewed: "), why);
  byId("unreviewed").append(...data.unreviewed.map(banner));
}

function showCounts() {
  for (const [label, tone, test] of [
    ["Open", "", isActive],
    ["Blocking", "high", (thread) => blockers.has(thread.id)],
    ["Need you", "medium", needsYou],
    ["Inherited", "", (thread) => isActive(thread) && thread.inherited],
    ["Set aside", "", (thread) => !isActive(thread) && thread.state !== "resolved"],
    ["Resolved", "resolved", (thread) => thread.state === "resolved"],
  ]) {
    const count = data.threads.filter(test).length;
    byId("counts").append(element("div", count ? tone : "", element("dt", "", label), element("dd", "", number(count))));
  }
}

function showCharts() {
  const draw = (id, points, format, otherwise) => byId(id).replaceChildren(
    points.length ? stepChart(byId(id).clientWidth, points, format) : element("p", "", otherwise));
  const { total, unpriced } = data.spend;
  draw("open-chart", data.open, number, "No run yet");
  draw("spend-chart", total, dollars, "No run has reported a cost");
  byId("open-note").textContent = data.open.length ? `${number(data.open.at(-1)[1])} now` : "";
  const notes = [total.length && dollars(total.at(-1)[1]), unpriced && `${number(unpriced)} unpriced`];
  byId("spend-note").textContent = notes.filter(Boolean).join(", ");
}

function codeBlock([lead, text], line, endLine, tone) {
  const rows = text.split("\n").map((source, index) => {
    const at = (line ?? lead + 1) - lead + index;
    const isMarked = index >= lead && at <= (endLine ?? line);
    const row = element("div", isMarked ? "marked" : "", source || " ");
    row.dataset.line = line ? at : "";
    return row;
  });
  return element("div", `code ${tone}`, ...rows);
}

function stepItem(step) {
  const side = (view, tone) => view && codeBlock(view.code, view.line, view.line, tone);
  return element("li", `${step.what} ${step.superseded ? "superseded" : ""}`,
    element("strong", "", step.what),
    element("span", "meta", ` ${step.who}${step.at ? `, ${when(step.at)}` : ""}`),
    element("p", "", step.why),
    side(step.before, "high"),
    side(step.after, "resolved"));
}

function detail(thread) {
  const about = [thread.scope && `in ${thread.scope}`, thread.rule, `${thread.reviewer} ${thread.address}`];
  const decide = `git review decide ${membersOf(thread).map((it) => it.address).join(" ")} false-positive -m "why"`;
  return element("div", "detail",
    element("div", "",
      element("h2", "", "Finding"),
      element("p", "meta", about.filter(Boolean).join(" · ")),
      thread.code && codeBlock(thread.code, thread.line, thread.endLine, thread.severity),
      thread.body && element("p", "body", ...prose(thread.body)),
      ...(thread.also ?? []).map((it) => element("p", "meta", `Also reported by ${it.reviewer} as ${it.address}: `, ...prose(it.title))),
      thread.grounds && element("p", "banner", `Contested: ${thread.grounds}`),
      element("code", "command", `git review show ${thread.id}`),
      isActive(thread) && element("code", "command", decide)),
    element("div", "",
      element("h2", "", "Timeline"),
      element("ol", "steps", ...thread.steps.map(stepItem))));
}

function row(thread) {
  const tags = [
    blockers.has(thread.id) && "blocking",
    thread.state !== "open" && thread.state,
    thread.needsYou && "needs you",
    thread.unanchored && "unanchored",
    thread.inherited && "inherited",
  ];
  const node = element("details", isActive(thread) ? "" : "inactive", element("summary", "",
    element("span", `severity ${thread.severity}`, thread.severity),
    element("span", "title", ...prose(thread.title), ...tags.map((tag) => tag && element("span", `tag ${tag}`, tag))),
    element("span", "place", placeOf(thread)),
    element("span", "reviewer", reviewersOf(thread).join(", "))));
  node.addEventListener("toggle", () => node.append(detail(thread)), { once: true });
  return node;
}

// Each filter is a list of [label, test], and starts at its first.
const reviewers = [...new Set(data.threads.flatMap(reviewersOf))].sort();
const filters = {
  state: [
    ["Active", isActive],
    ["Blocking", (thread) => blockers.has(thread.id)],
    ["Needs you", needsYou],
    ["All states", () => true],
    ...STATES.map((state) => [state, (thread) => thread.state === state]),
  ],
  severity: SEVERITIES.map((least, rank) => [
    rank ? `${least} and above` : "Any severity",
    (thread) => SEVERITIES.indexOf(thread.severity) >= rank,
  ]),
  reviewer: [["Any reviewer", () => true], ...reviewers.map((name) => [name, (thread) => reviewersOf(thread).includes(name)])],
  origin: [
    ["Any origin", () => true],
    ["Not inherited", (thread) => !thread.inherited],
    ["Inherited", (thread) => thread.inherited],
  ],
};

let matching = [];
let shown = 0;

function showMore() {
  byId("threads").append(...matching.slice(shown, shown + ROWS_AT_ONCE).map(row));
  shown += ROWS_AT_ONCE;
  byId("more").hidden = shown >= matching.length;
}

function applyFilters() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = Object.entries(filters).map(([name, choices]) => choices[form.elements[name].selectedIndex][1]);
  const textOf = (thread) =>
    (thread.text ??= [...membersOf(thread).map((it) => it.title), thread.body, thread.rule, placeOf(thread)].join(" ").toLowerCase());
  matching = data.threads.filter((thread) =>
    tests.every((test) => test(thread)) && words.every((word) => membersOf(thread).some((it) => it.id === word) || textOf(thread).includes(word)));
  shown = 0;
  byId("matches").textContent = `${number(matching.length)} of ${number(data.threads.length)}`;
  byId("threads").replaceChildren(matching.length ? "" : element("p", "", "No thread matches."));
  showMore();
}

for (const [name, choices] of Object.entries(filters)) {
  form.elements[name].append(...choices.map(([label]) => new Option(label)));
}
form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
addEventListener("resize", showCharts);
new IntersectionObserver(([end]) => end.isIntersecting && showMore(), { rootMargin: "600px" }).observe(byId("more"));
showHeader();
showCounts();
showCharts();
applyFilters();
