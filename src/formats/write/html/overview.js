// What `status` and `check` say. No filter changes the verdict or the counts.

function showHeader() {
  const subject = [data.change, data.commit].filter(Boolean).join(" at ");
  byId("subject").textContent = subject;
  document.title = `git review: ${subject}`;
  const base = data.base ? `Compared with its base, ${data.base}.` : "There is no base to compare with.";
  byId("terms").textContent = `${base} A thread of this change blocks at ${data.failOn} or above.`;
  const words = { blocked: `${number(data.counts.blocking)} blocking`, "not-reviewed": "Not reviewed", passed: "Passed" };
  byId("verdict").classList.add(data.verdict);
  byId("verdict").textContent = words[data.verdict];

  const banner = (label, ...text) => element("p", "banner", element("strong", "", `${label}: `), ...text);
  const filtered = (filter) => banner("Filtered", "the list and the charts hold only what passes ",
    element("code", "", filter), ". The verdict and the counts are of everything.");
  byId("notices").append(
    ...(data.filter ? [filtered(data.filter)] : []),
    ...data.unreviewed.map((why) => banner("Not reviewed", why)),
    ...data.warnings.map((warning) => banner("Warning", warning)));
}

function showCounts() {
  const { open, blocking, needsYou, fixed, backlog } = data.counts;
  for (const [label, tone, count] of [
    ["Open in this change", "", open],
    ["Blocking", "high", blocking],
    ["Waived", "medium", data.waivers.length],
    ["Fixed by this change", "resolved", fixed],
    ["Needs you", "medium", needsYou],
    ["Backlog", "", backlog],
  ]) {
    byId("counts").append(element("div", count ? tone : "", element("dt", "", label), element("dd", "", number(count))));
  }
}

function showReviewers() {
  const item = ({ name, reviewed, detail }) => element("li", "",
    element("strong", "", name),
    element("span", `tag ${reviewed ? "passed" : "not-reviewed"}`, reviewed ? "reviewed" : "not reviewed"),
    detail && element("span", "meta", ` ${detail}`));
  byId("reviewers").append(...(data.reviewers.length ? data.reviewers.map(item) : [element("li", "", "None has run.")]));
}

function showWaivers() {
  byId("waived").hidden = !data.waivers.length;
  for (const waiver of data.waivers) {
    byId("waivers").append(element("li", "",
      threadLink(waiver.id), " ",
      element("span", `severity ${waiver.severity}`, waiver.severity), " ",
      ...prose(waiver.title), " ",
      element("span", "place", placeOf(waiver)),
      element("p", "meta", `${waiver.kind}, by ${waiver.by}: ${waiver.reason}`)));
  }
}

function showCharts() {
  const draw = (id, points, format, otherwise) => byId(id).replaceChildren(
    points.length ? stepChart(byId(id).clientWidth, points, format) : element("p", "", otherwise));
  const { total, unpriced } = data.spend;
  draw("open-chart", data.open, number, "No run yet");
  draw("spend-chart", total, dollars, "No run has reported a cost");
  byId("open-note").textContent = data.open.length ? `${number(data.open.at(-1)[1])} now` : "";
  byId("spend-note").textContent = total.length ? dollars(total.at(-1)[1]) : "";
  byId("spend-scope").textContent = [
    total.length && `What ${counted(total.length, "run")} reported, on all branches, without the cost of fixing.`,
    unpriced && `Left out: ${counted(unpriced, "run")} with tokens but no price.`,
  ].filter(Boolean).join(" ");
}

showHeader();
showCounts();
showReviewers();
showWaivers();
showCharts();
addEventListener("resize", showCharts);

