// The page's data, and the pieces that its parts share. Outside text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const ACTIVE = ["open", "uncertain", "contested"];

const number = (count) => count.toLocaleString();
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const isActive = (thread) => ACTIVE.includes(thread.state);
const placeOf = (thread) => (thread.path ?? "") + (thread.line ? `:${thread.line}` : "");
// A row stands for its own thread, and for those of the reviewers that agree.
const membersOf = (thread) => [thread, ...(thread.also ?? [])];
const reviewersOf = (thread) => membersOf(thread).map((it) => it.reviewer);

// Less than a cent keeps its digits, so that it does not read as nothing.
function dollars(micros) {
  const digits = micros === 0 || micros >= 10_000 ? 2 : micros >= 100 ? 4 : 6;
  return `$${(micros / 1e6).toFixed(digits)}`;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function button(label, onClick) {
  const node = element("button", "", label);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

// Reviewers put names of code between backticks.
function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));
}

// They put longer code between fences. One that is never closed runs to the end, as in Markdown.
function paragraphs(text) {
  const blocks = [{ fence: null, lines: [] }];
  for (const line of text.split("\n")) {
    const { fence, lines } = blocks.at(-1);
    const [, mark, rest] = line.match(/^\s*(`{3,}|~{3,})([^`]*)$/) ?? [];
    if (mark && !fence) blocks.push({ fence: mark, lines: [] });
    else if (mark?.startsWith(fence) && !rest.trim()) blocks.push({ fence: null, lines: [] });
    else lines.push(line);
  }
  return blocks.filter(({ lines }) => lines.join("").trim()).map(({ fence, lines }) => (fence
    ? element("pre", "fenced", element("code", "", lines.join("\n")))
    : element("p", "body", ...prose(lines.join("\n").trim()))));
}

const rowsById = new Map(data.threads.flatMap((thread) => membersOf(thread).map((it) => [it.id, thread])));

// A thread's id, which leads to its row if this page has one.
function threadLink(id) {
  const code = element("code", "", id);
  if (!rowsById.has(id)) return code;
  const link = element("a", "", code);
  link.href = `#${new URLSearchParams({ search: id, state: "all", open: rowsById.get(id).id })}`;
  return link;
}

