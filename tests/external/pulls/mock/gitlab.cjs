// GitLab, as its documentation describes it.
const assert = require("node:assert");

module.exports = (forge) => {
  const { state } = forge;
  const logins = [];
  const user = (username) => ({ id: (logins.includes(username) ? logins.indexOf(username) : logins.push(username) - 1) + 1, username });
  const base = () => forge.git("merge-base", "main", "feat");
  const request = () => ({
    iid: 1,
    web_url: "http://forge.invalid/lead/shop/-/merge_requests/1",
    state: state.isMerged ? "merged" : "opened",
    author: user("dev"),
    source_branch: "feat",
    target_branch: "main",
    sha: forge.tip(),
  });
  const note = (it) => ({
    id: it.id,
    body: it.body,
    author: user(it.user),
    created_at: it.at,
    system: Boolean(it.system),
    resolved: it.thread && Boolean(it.resolvedBy),
    resolved_by: it.resolvedBy ? user(it.resolvedBy) : null,
    position: it.path && { new_path: it.path, new_line: it.line, head_sha: it.commit },
  });
  const alone = (it) => ({ id: `d${it.id}`, individual_note: true, notes: [note(it)] });
  const discussions = () => [
    ...forge.threads().map((it) => ({ id: `d${it.id}`, individual_note: false, notes: forge.inThread(it.id).map(note) })),
    ...state.comments.filter((it) => !it.thread).map(alone),
    ...state.reviews.map((it) =>
      it.state === "APPROVED" ? alone({ ...it, system: true, body: "approved this merge request" }) : { ...alone(it), individual_note: false },
    ),
  ];
  const missing = { refused: { status: 404, body: { message: "404 Not found" } } };
  const withNote = (id, act) => ((it) => (it ? act(it) : missing))(state.comments.find((it) => it.id === +id));

  const routes = {
    "GET merge_requests": ({ url }) => (url.searchParams.get("source_branch") === "feat" ? [request()] : []),
    "GET merge_requests/(\\d+)": ({ id }) => (id === "1" ? request() : missing),
    "GET repository/commits/(\\w+)/merge_requests": () => [request()],
    "GET merge_requests/1/discussions": discussions,
    "GET merge_requests/1/versions": () =>
      (forge.tip(), state.pushes).map((it) => ({ head_commit_sha: it.commit, base_commit_sha: base(), start_commit_sha: base(), created_at: it.at })),
    "GET merge_requests/1/approvals": () => ({ approved_by: state.reviews.filter((it) => it.state === "APPROVED").map((it) => ({ user: user(it.user) })) }),
    "GET members/all/(\\d+)": ({ id }) => (state.writers.includes(logins[id - 1]) ? { access_level: 30 } : missing),
    "POST merge_requests/1/notes": ({ user, body }) => note(forge.add("comments", { user, body: body.body })),
    "POST merge_requests/1/discussions": ({ user, body: { body, position } }) => {
      assert(position.position_type === "text" && position.old_path && position.base_sha === base() && position.start_sha, "the position is incomplete");
      if (forge.diff(position.new_path).get(position.new_line) !== (position.old_line ?? null)) {
        return { refused: { status: 400, body: { message: { line_code: ["must be a valid line code"] } } } };
      }
      return note(forge.start({ user, body, path: position.new_path, line: position.new_line, commit: position.head_sha }));
    },
    "POST merge_requests/1/discussions/d(\\d+)/notes": ({ id, user, body }) => withNote(id, (it) => note(forge.add("comments", { user, body: body.body, thread: it.id }))),
    "PUT merge_requests/1/discussions/d(\\d+)": ({ id, user, url }) =>
      state.mayResolve
        ? withNote(id, (it) => note(Object.assign(it, { resolvedBy: url.searchParams.get("resolved") === "true" ? user : undefined })))
        : { refused: { status: 403, body: { message: "403 Forbidden" } } },
    "PUT merge_requests/1/notes/(\\d+)": ({ id, body }) => withNote(id, (it) => note(Object.assign(it, { body: body.body }))),
    "DELETE merge_requests/1/notes/(\\d+)": ({ id }) => withNote(id, (it) => void state.comments.splice(state.comments.indexOf(it), 1)),
  };

  return async (call) => {
    const { method, url, body } = call;
    assert(!/^\//m.test(body?.body ?? ""), "a line would be a quick action");
    if (url.pathname === "/api/v4/user") return { status: 200, body: user(call.user) };
    for (const [route, act] of Object.entries(routes)) {
      const match = `${method} ${url.pathname}`.match(`^${route.replace(" ", " /api/v4/projects/lead%2Fshop/")}$`);
      if (!match) continue;
      const result = act({ ...call, id: match[1] });
      if (!Array.isArray(result)) return result?.refused ?? { status: { POST: 201, DELETE: 204 }[method] ?? 200, body: result };
      const { items, next } = forge.page(result, url, 20);
      return { status: 200, headers: { "x-next-page": next || "" }, body: items };
    }
    assert.fail("there is no such call");
  };
};
