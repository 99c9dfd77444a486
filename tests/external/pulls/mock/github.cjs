// GitHub. Requests and replies are checked against its OpenAPI description, and queries run on its GraphQL schema.
const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const Ajv = require("ajv");
const { buildClientSchema, graphql } = require("graphql");

const official = (file) => JSON.parse(fs.readFileSync(path.join(process.env.NODE_PATH, "@octokit", file)));
const description = official("openapi/generated/api.github.com.json");
const introspection = official("graphql-schema/schema.json");
const schema = buildClientSchema(introspection.data ?? introspection, { assumeValid: true });

// Ajv takes `nullable` only beside a type, and not for an enumeration.
function withoutNullable(node) {
  if (Array.isArray(node)) return node.map(withoutNullable);
  if (!node || typeof node !== "object") return node;
  const { nullable, ...rest } = Object.fromEntries(Object.entries(node).map(([key, it]) => [key, withoutNullable(it)]));
  return nullable === true ? { anyOf: [{ type: "null" }, rest] } : rest;
}
const resolved = (node) => (node.$ref ? node.$ref.split("/").slice(1).reduce((it, key) => it[key], description) : node);
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });
const validators = new Map();
function check(official, value) {
  if (!validators.has(official)) {
    const inlined = JSON.stringify(official, (_, it) => (it?.$ref ? resolved(it) : it));
    validators.set(official, ajv.compile(withoutNullable(JSON.parse(inlined))));
  }
  const validate = validators.get(official);
  assert(validate(value), JSON.stringify(validate.errors));
}

// The least value of a schema that has these fields.
function filled(node, given) {
  const it = resolved(node);
  if (Array.isArray(given)) return given.map((item) => filled(it.items, item));
  if (given === null || (given !== undefined && typeof given !== "object")) return given;
  if (given === undefined && it.nullable) return null;
  if (it.enum) return it.enum[0];
  if (it.type !== "object") return { string: "", integer: 1, number: 1, boolean: false, array: [] }[it.type];
  const keys = [...(it.required ?? []), ...Object.keys(given ?? {}).filter((key) => key in it.properties)];
  return Object.fromEntries(keys.map((key) => [key, filled(it.properties[key], given?.[key])]));
}

module.exports = (forge) => {
  const { state } = forge;
  const isBot = (login) => login.endsWith("[bot]");
  const account = (login) => ({ login, type: isBot(login) ? "Bot" : "User" });
  const link = (it) => `http://forge.invalid/lead/shop/pull/1#${it.id}`;
  const shown = (it) => ({ id: it.id, user: account(it.user), body: it.body, html_url: link(it), created_at: it.at, updated_at: it.edited ?? it.at });
  const review = (it) => ({ ...shown(it), state: it.state, commit_id: it.commit, submitted_at: it.at });
  const pull = () => ({
    number: 1,
    html_url: "http://forge.invalid/lead/shop/pull/1",
    user: account("dev"),
    merged_at: state.isMerged ? new Date().toISOString() : null,
    head: { ref: "feat", sha: forge.tip() },
    base: { ref: "main", sha: forge.git("rev-parse", "main") },
  });
  const refuse = (status, message) => ({ refused: { status, body: { message } } });
  const own = (id, isOnLine, act) => {
    const found = state.comments.find((it) => it.id === +id && Boolean(it.thread) === isOnLine);
    return found ? act(found) : refuse(404, "Not Found");
  };
  const edit = (isOnLine) => ({ id, body }) => own(id, isOnLine, (it) => shown(Object.assign(it, { body: body.body })));
  const remove = (isOnLine) => ({ id }) => own(id, isOnLine, (it) => void state.comments.splice(state.comments.indexOf(it), 1));

  const routes = {
    "get pulls": ({ url }) => (url.searchParams.get("head") === "lead:feat" ? [pull()] : []),
    "get pulls/{pull_number}": ({ id }) => (id === "1" ? pull() : refuse(404, "Not Found")),
    "get commits/{commit_sha}/pulls": () => [pull()],
    "get issues/{issue_number}/comments": () => state.comments.filter((it) => !it.thread).map(shown),
    "get pulls/{pull_number}/reviews": () => state.reviews.map(review),
    "get collaborators/{username}/permission": ({ id }) => ({ permission: state.writers.includes(id) ? "write" : "read" }),
    "post issues/{issue_number}/comments": ({ user, body }) => shown(forge.add("comments", { user, body: body.body })),
    "post pulls/{pull_number}/reviews": ({ user, body }) => {
      assert(body.event === "COMMENT" && body.body && body.commit_id, "the review would stay pending");
      const isPlaced = (it) => [it.line, it.start_line ?? it.line].every((line) => forge.diff(it.path).has(line)) && !(it.start_line >= it.line);
      if (!body.comments.every(isPlaced)) return refuse(422, "Unprocessable Entity");
      for (const it of body.comments) forge.start({ user, body: it.body, path: it.path, line: it.line, start: it.start_line, commit: body.commit_id });
      return review(forge.add("reviews", { user, body: body.body, state: "COMMENTED", commit: body.commit_id }));
    },
    "post pulls/{pull_number}/comments/{comment_id}/replies": ({ id, user, body }) =>
      own(id, true, (it) => (it.thread === it.id ? shown(forge.add("comments", { user, body: body.body, thread: it.id })) : refuse(422, "Not a first comment"))),
    "patch pulls/comments/{comment_id}": edit(true),
    "patch issues/comments/{comment_id}": edit(false),
    "delete pulls/comments/{comment_id}": remove(true),
    "delete issues/comments/{comment_id}": remove(false),
  };

  const connection = (items, { first, after }) => {
    assert(first >= 1 && first <= 100, "a page has from 1 to 100 nodes");
    const end = +(after ?? 0) + first;
    return { nodes: items.slice(end - first, end), pageInfo: { hasNextPage: end < items.length, endCursor: `${end}` } };
  };
  const actor = (login) => login && { __typename: isBot(login) ? "Bot" : "User", login: login.replace("[bot]", "") };
  const threadNode = (first) => ({
    __typename: "PullRequestReviewThread",
    id: `T${first.id}`,
    isResolved: Boolean(first.resolvedBy),
    resolvedBy: actor(first.resolvedBy),
    path: first.path,
    diffSide: "RIGHT",
    originalLine: first.line,
    originalStartLine: first.start,
    comments: (paging) =>
      connection(
        forge.inThread(first.id).map((it) => ({
          fullDatabaseId: `${it.id}`,
          body: it.body,
          url: link(it),
          createdAt: it.at,
          diffHunk: "",
          author: actor(it.user),
          editor: actor(it.editor),
          originalCommit: { oid: first.commit },
          pullRequestReview: { state: "COMMENTED" },
        })),
        paging,
      ),
  });
  const byId = (id) => forge.threads().find((it) => `T${it.id}` === id);
  const resolve = (by) => ({ input }) => ({ thread: threadNode(Object.assign(byId(input.threadId), { resolvedBy: by })) });

  async function query({ body, user, isWrite }) {
    if (isWrite && !state.mayResolve) return { status: 200, body: { errors: [{ type: "FORBIDDEN", message: "Resource not accessible by integration" }] } };
    const rootValue = {
      viewer: { login: user },
      repository: { pullRequest: { reviewThreads: (paging) => connection(forge.threads().map(threadNode), paging) } },
      node: ({ id }) => threadNode(byId(id)),
      resolveReviewThread: resolve(user),
      unresolveReviewThread: resolve(undefined),
    };
    const result = await graphql({ schema, rootValue, source: body.query, variableValues: body.variables });
    assert(!result.errors, JSON.stringify(result.errors));
    return { status: 200, body: result };
  }

  const writes = [];
  return async (request) => {
    const { method, url, body, isWrite } = request;
    if (isWrite) {
      writes.push(Date.now());
      assert(writes.filter((at) => at > Date.now() - 60_000).length <= 80 && writes.length <= 500, "too many writes");
      for (const it of [body, ...(body?.comments ?? [])]) assert(!(it?.body?.length > 65_536), "the body is too long");
    }
    if (url.pathname === "/api/graphql") return query(request);
    for (const [route, act] of Object.entries(routes)) {
      const [verb, template] = route.split(" ");
      const match = url.pathname.match(`^/api/v3/repos/lead/shop/${template.replace(/{\w+}/g, "([^/]+)")}$`);
      if (!match || verb !== method.toLowerCase()) continue;
      const operation = description.paths[`/repos/{owner}/{repo}/${template}`][verb];
      const parameters = operation.parameters.map((it) => resolved(it).name);
      for (const name of url.searchParams.keys()) assert(parameters.includes(name), `there is no parameter ${name}`);
      if (operation.requestBody) check(operation.requestBody.content["application/json"].schema, body);
      let [result, headers] = [act({ ...request, id: decodeURIComponent(match.at(-1)) }), {}];
      if (result?.refused) return result.refused;
      if (Array.isArray(result)) {
        const { items, next } = forge.page(result, url, 30);
        [result, headers] = [items, next ? { link: `<${url.origin}${url.pathname}?page=${next}>; rel="next"` } : {}];
      }
      const status = Object.keys(operation.responses).find((it) => it < 300);
      const official = operation.responses[status].content?.["application/json"].schema;
      const reply = official && filled(official, result);
      if (official) check(official, reply);
      return { status: +status, headers, body: reply };
    }
    assert.fail("there is no such call");
  };
};
