// A forge on loopback with one repository and one pull request: node main.cjs KIND BARE_REPOSITORY.
// It prints its port. A token is its user's login, and /control is for the test.
const http = require("node:http");
const { execFileSync } = require("node:child_process");

const [kind, repository] = process.argv.slice(2);
const git = (...words) => execFileSync("git", ["-C", repository, ...words], { encoding: "utf8" }).trim();

const state = {
  comments: [], // {id, user, body, at, thread, path, line, start, commit, review, resolvedBy}
  reviews: [], // {id, user, body, at, state, commit}
  pushes: [],
  requests: [],
  breaches: [],
  faults: [],
  writers: ["lead", "dev", "ci-bot"],
  mayResolve: true,
  refusedLine: null,
  isMerged: false,
};
let lastId = 3_000_000_000;

const forge = {
  state,
  git,
  tip() {
    const commit = git("rev-parse", "feat");
    if (state.pushes[0]?.commit !== commit) state.pushes.unshift({ commit, at: new Date().toISOString() });
    return commit;
  },
  add(list, fields) {
    const item = { id: ++lastId, at: new Date().toISOString(), ...fields };
    state[list].push(item);
    return item;
  },
  start(fields) {
    const comment = forge.add("comments", fields);
    return Object.assign(comment, { thread: comment.id });
  },
  threads: () => state.comments.filter((it) => it.thread === it.id),
  inThread: (id) => state.comments.filter((it) => it.thread === id),
  // The lines that the diff shows of a file, each with its old number or null.
  diff(path) {
    const lines = new Map();
    let [old, now] = [0, 0];
    for (const line of git("diff", "main...feat", "--", path).split("\n")) {
      const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
      if (hunk) [old, now] = [+hunk[1], +hunk[2]];
      else if (now && line[0] === "-") old++;
      else if (now) lines.set(now++, line[0] === "+" ? null : old++);
    }
    lines.delete(state.refusedLine);
    return lines;
  },
  page(items, url, usual) {
    const size = Math.min(+url.searchParams.get("per_page") || usual, 100);
    const page = +url.searchParams.get("page") || 1;
    return { items: items.slice((page - 1) * size, page * size), next: page * size < items.length && page + 1 };
  },
};
const api = require(`./${kind}.cjs`)(forge);

const held = [];
const watchers = [];
const controls = {
  state: () => state,
  set: (fields) => void Object.assign(state, fields),
  say: (fields) => void forge.add("comments", fields),
  line: (fields) => void forge.start({ commit: forge.tip(), ...fields }),
  lines: (all) => ((commit) => all.forEach((it) => forge.start({ commit, ...it })))(forge.tip()),
  reply: ({ to, ...fields }) => void forge.add("comments", { ...fields, thread: state.comments.find((it) => it.id === to).thread }),
  review: (fields) => void forge.add("reviews", { commit: forge.tip(), ...fields }),
  change: ({ id, ...fields }) => void Object.assign(state.comments.find((it) => it.id === id), fields),
  held: () => new Promise((tell) => (held.length ? tell() : watchers.push(tell))),
};

// A fault is {on, times} and one of: {status, headers, body}, which with `late` follows the write;
// {hang}, which makes the write and never answers; {meet}, which waits for a second such request.
async function answer(request, text) {
  const [url, body] = [new URL(request.url, `http://${request.headers.host}`), text && JSON.parse(text)];
  if (url.pathname.startsWith("/control/")) return { status: 200, body: (await controls[url.pathname.slice(9)](body)) ?? null };
  const isWrite = request.method !== "GET" && !body?.query?.startsWith("query");
  const line = `${isWrite ? "write" : "read"} ${request.method} ${url.pathname}`;
  state.requests.push(line);
  const user = request.headers.authorization?.match(/^Bearer (.+)$/)?.[1];
  if (!user || user === "expired") return { status: 401, body: { message: `Bad credentials: ${user}` } };
  const act = () => api({ method: request.method, url, body, user, isWrite });
  const fault = state.faults.find((it) => it.times !== 0 && new RegExp(it.on).test(line));
  if (!fault) return act();
  fault.times--;
  if (fault.meet) {
    await new Promise((go) => held.push(go) === 2 && held.splice(0).forEach((it) => it()));
    return act();
  }
  if (fault.late || fault.hang) await act();
  if (fault.hang) await new Promise((never) => (held.push(never), watchers.forEach((tell) => tell())));
  return { body: { message: "A fault" }, ...fault };
}

const server = http.createServer(async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const reply = await answer(request, Buffer.concat(chunks).toString()).catch((error) => {
    state.breaches.push(`${request.method} ${request.url}: ${error.stack}`);
    return { status: 400, body: { message: error.message } };
  });
  response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
  response.end(JSON.stringify(reply.body));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
