// Drives an exported page: node page.cjs CHROMIUM SCENARIO PAGE FACTS_AS_JSON
const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

const [executablePath, scenario, file, json] = process.argv.slice(2);
const [url, facts] = [pathToFileURL(file).href, JSON.parse(json)];

const text = (page, selector) => page.locator(selector).first().textContent();
const search = (page, words) => page.getByRole("searchbox").fill(words);

async function tenThousandThreads(page) {
  const rows = page.locator("details");
  assert.equal(await text(page, "#matches"), "10,000 of 10,000");
  assert.equal(await text(page, "#verdict"), "1 blocking");
  assert.equal(await text(page, "#open-note"), "10,000 now");
  assert.equal(await text(page, "#spend-note"), "$1.50");
  assert.equal(await page.locator("svg .curve").count(), 2);
  assert.ok((await rows.count()) <= 200);
  await rows.last().scrollIntoViewIfNeeded();
  await rows.nth(150).waitFor();

  await search(page, "step_9876.go slow");
  assert.equal(await text(page, ".title"), "Call step_9876.go is slow");
  await search(page, "");
  await page.getByLabel("Severity").selectOption("high and above");
  assert.equal(await text(page, "#matches"), "1 of 10,000");

  await page.locator("summary").click();
  assert.equal(await text(page, ".body"), facts.hostile);
  assert.equal(await text(page, ".marked"), "step_1()");
  assert.match(await text(page, ".steps"), /^new .*confirmed .*Seen it happen/);
  assert.equal(await page.locator("img").count(), 0);
}

async function saysWhatTheCommandsSay(page) {
  const { status, check } = facts;
  assert.deepEqual((await page.locator("#counts dd").allTextContents()).map(Number), [
    status.open_defects, status.blocking_defects, check.waivers.length, check.fixed.length, status.needs_you, status.backlog,
  ]);
  assert.equal(await text(page, "#verdict"), `${status.blocking_defects} blocking`);
  assert.match(await text(page, "#terms"), new RegExp(`${check.base.slice(0, 7)}.* ${check.fail_on} or above`));
  for (const { by, reason } of check.waivers) assert.ok((await text(page, "#waivers")).includes(`${by}: ${reason}`));
  assert.match(await text(page, "#reviewers"), /lintreviewed.*modelreviewed.*slow-[a-z-]+not reviewed/);
}

async function keepsItsPlace(page) {
  const open = () => page.locator("details[open] .title").allTextContents();
  await page.getByLabel("Origin").selectOption("This change");
  await page.getByRole("searchbox").pressSequentially("retry");
  await page.locator("summary").click();
  await page.waitForURL(/open=/);
  const before = await open();
  await page.reload();
  assert.deepEqual([await open(), before.length], [before, 1]);
  assert.equal(await page.getByRole("searchbox").inputValue(), "retry");
  await page.goBack();
  assert.deepEqual(await open(), []);
  await page.goBack();
  assert.equal(await page.getByRole("searchbox").inputValue(), "");
  assert.equal(await page.getByLabel("Origin").inputValue(), "change");
  await page.goBack();
}

async function findsEveryId(page) {
  await search(page, facts.check.waivers[0].thread);
  assert.match(await text(page, "#hidden-matches"), /1 matching thread hidden by the state filter/);
  await page.getByRole("button", { name: "Show all matches" }).click();
  assert.equal(await page.locator("details").count(), 1);
  await search(page, "");
  for (const summary of await page.locator("summary").all()) await summary.click();
  await page.locator("details:last-child .detail").waitFor();
  const everything = page.url();
  const rows = await page.locator("details").evaluateAll((all) => all.map((it) => [it.id, it.innerText]));
  for (const [row, words] of rows) {
    for (const id of new Set(words.match(/\b[0-9a-f]{7,8}(\/F\d+)?\b/g))) {
      await search(page, id);
      assert.equal(await page.locator(`#${row}`).count(), 1, `${id} does not find ${row}`);
    }
  }
  await page.goto(everything);
}

async function explainsEachThread(page) {
  const row = (title) => page.locator("details", { has: page.locator(".title", { hasText: title }) });
  assert.match(await row("Retry").innerText(), /Earlier wording: Retry can charge/);
  assert.equal(await row("Retry").locator("pre").textContent(), "if paid:\n    return");
  assert.match(await row("Retry").innerText(), /Suggested edit[^]*charge_once[^]*git review apply/);
  assert.match(await row("Charged again").innerText(), /duplicate of [0-9a-f]{8}\/F1/);
  assert.match(await row("errors are not").innerText(), /May be the same as [0-9a-f]{8}: Errors from[^]*git review link/);
  assert.match(await row("Token").innerText(), /Old code[^]*New code/);
  assert.match(await row("Charged again").locator(".command").last().textContent(), / reopened /);
  assert.doesNotMatch(await text(page, "#threads"), /code [0-9a-f]{6,}|decision [0-9a-f]{6,}/);
  assert.equal(await text(page, "#spend-note"), "$0.0040");

  await row("Retry").locator("summary").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^git review apply [0-9a-f]{8}\/F1$/);
}

async function suitsEverybody(page) {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [["light", 1200], ["dark", 1200], ["light", 320]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 600 });
    const { violations } = await page.evaluate(() => axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa", "wcag22aa"] }));
    assert.deepEqual(violations.flatMap((it) => it.nodes.map((node) => `${it.id}: ${node.html}`)), []);
    const tooWide = await page.locator("body *").evaluateAll((all) =>
      all.filter((it) => it.getBoundingClientRect().right > innerWidth).map((it) => it.outerHTML.slice(0, 80)));
    assert.deepEqual(tooWide, []);
  }
  await page.setViewportSize({ width: 1200, height: 400 });
  await page.locator("button:visible").last().focus();
  while (await page.evaluate(() => document.activeElement.closest("#threads") !== null)) {
    assert.ok(await page.evaluate(() => {
      const { left, top, height } = document.activeElement.getClientRects()[0];
      return !document.elementFromPoint(left + 2, top + height / 2)?.closest("form");
    }), "the filters cover the focus");
    await page.keyboard.press("Shift+Tab");
  }
}

async function namesItsFilter(page) {
  assert.match(await text(page, "#notices"), /Filtered: .*--reviewer lint/);
  assert.deepEqual([...new Set(await page.locator(".reviewer").allTextContents())], ["lint"]);
}

async function ordersItsRows(page) {
  const { open_defects: open, blocking_defects: blocking, backlog } = facts.status;
  const counts = (await page.locator("#threads h2").allTextContents()).map((it) => it.match(/^(\w+).*\((\d+)\)/).slice(1));
  assert.deepEqual(counts.join(" "), `Blocking,${blocking} This,${open - blocking} Backlog,${backlog}`);
}

const SCENARIOS = {
  large: [tenThousandThreads],
  branch: [saysWhatTheCommandsSay, ordersItsRows, keepsItsPlace, findsEveryId, explainsEachThread, suitsEverybody],
  filtered: [saysWhatTheCommandsSay, namesItsFilter],
};

(async () => {
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ locale: "en-US", permissions: ["clipboard-read", "clipboard-write"] });
    const [errors, requests] = [[], new Set()];
    page.on("pageerror", (error) => errors.push(error));
    page.on("console", (message) => errors.push(message.text()));
    page.on("request", (request) => requests.add(request.url().split("#")[0]));
    await page.goto(url);
    for (const step of SCENARIOS[scenario]) await step(page);
    assert.deepEqual(errors, []);
    assert.deepEqual([...requests], [url]);
  } finally {
    await browser.close();
  }
})();
