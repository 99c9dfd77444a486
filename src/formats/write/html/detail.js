// One thread when it is opened: its claim, its commands and its history.

function codeRow(source, className, label) {
  const row = element("div", className, element("span", "", source || " "));
  row.dataset.line = label;
  return row;
}

function codeBlock([lead, text], line, endLine, tone) {
  const rows = text.split("\n").map((source, index) => {
    const at = (line ?? lead + 1) - lead + index;
    return codeRow(source, index >= lead && at <= (endLine ?? line) ? "marked" : "", line ? at : "");
  });
  return element("div", `code ${tone}`, ...rows);
}

function command([label, text]) {
  const code = element("code", "", text);
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // A page that is served without HTTPS has no clipboard.
      getSelection().selectAllChildren(code);
      copy.textContent = "Press Ctrl-C";
    }
  });
  copy.setAttribute("aria-live", "polite");
  copy.title = `Copy: ${text}`;
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return element("div", "command", element("p", "meta", label), code, copy);
}

function suggestedEdit({ edit, address }) {
  const tones = { "-": "marked high", "+": "marked resolved" };
  return [
    element("p", "meta", "Suggested edit"),
    element("div", "code", ...edit.map(([sign, source]) => codeRow(source, tones[sign] ?? "", sign))),
    command(["To make it in the work tree", `git review apply ${address}`]),
  ];
}

function stepItem(step) {
  const side = (label, view, tone) => view &&
    element("div", "", element("p", "meta", label), codeBlock(view.code, view.line, view.line, tone));
  const about = [step.who, step.address, step.at && when(step.at), step.superseded && "replaced by a later decision"];
  return element("li", `${step.kind} ${step.superseded ? "superseded" : ""}`,
    element("strong", "", step.what),
    element("span", "meta", ` ${about.filter(Boolean).join(", ")}`),
    step.why && element("p", "", step.why),
    step.remark && element("p", "", `The reviewer said: ${step.remark}`),
    step.earlierTitle && element("p", "", "Earlier wording: ", ...prose(step.earlierTitle)),
    side("Old code", step.before, "high"),
    side("New code", step.after, "resolved"));
}

function detail(thread) {
  const about = [
    `thread ${thread.id}`,
    `${thread.reviewer} ${thread.address}`,
    thread.rule && `rule ${thread.rule}`,
    thread.scope && `in ${thread.scope}`,
  ];
  const agreeing = (it) => element("p", "meta", `Also reported by ${it.reviewer} as ${it.address}: `, ...prose(it.title));
  const rival = (id) => element("p", "banner", "May be the same as ", threadLink(id),
    rowsById.has(id) && `: ${rowsById.get(id).title}`);
  return element("div", "detail",
    element("div", "",
      element("h3", "", "Finding"),
      element("p", "meta", about.filter(Boolean).join(" · ")),
      thread.code && codeBlock(thread.code, thread.line, thread.endLine, thread.severity),
      ...paragraphs(thread.body),
      ...(thread.edit ? suggestedEdit(thread) : []),
      ...(thread.also ?? []).map(agreeing),
      ...(thread.rivals ?? []).map(rival),
      thread.grounds && element("p", "banner", `Contested: ${thread.grounds}`),
      ...[["See it in the terminal", `git review show ${thread.id}`], ...thread.commands].map(command)),
    element("div", "",
      element("h3", "", "History"),
      element("ol", "steps", ...thread.steps.map(stepItem))));
}

