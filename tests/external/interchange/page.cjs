// Drives an exported page: node page.cjs PAGE CHROMIUM HOSTILE_TITLE
const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [file, executablePath, hostile] = process.argv.slice(2);

async function check(page) {
  const [errors, requests] = [[], []];
  page.on("pageerror", (error) => errors.push(error));
  page.on("console", (message) => errors.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  const text = (selector) => page.locator(selector).first().textContent();
  const rows = page.locator("details");

  assert.equal(await text("#matches"), "10,000 of 10,000");
  assert.equal(await text("#verdict"), "1 blocking");
  assert.equal(await text("#open-note"), "10,000 now");
  assert.equal(await text("#spend-note"), "$1.50");
  assert.equal(await page.locator("svg .curve").count(), 2);
  assert.ok((await rows.count()) <= 200);
  await rows.last().scrollIntoViewIfNeeded();
  await rows.nth(150).waitFor();

  await page.getByLabel("Search").fill("step 9876 slow");
  assert.equal(await text(".title"), "Step 9876 is slow");
  await page.getByLabel("Search").fill("");
  await page.getByLabel("Severity").selectOption("high and above");
  assert.equal(await text("#matches"), "1 of 10,000");

  await page.locator("summary").click();
  assert.equal(await text(".body"), hostile);
  assert.equal(await text(".marked"), "step_1()");
  assert.match(await text(".steps"), /^new .*confirmed .*Seen it happen/);
  assert.equal(await page.locator("img").count(), 0);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  assert.deepEqual(errors, []);
  assert.deepEqual(requests, [pathToFileURL(file).href]);
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  try {
    await check(await browser.newPage({ locale: "en-US", colorScheme: "light" }));
  } finally {
    await browser.close();
  }
})();
