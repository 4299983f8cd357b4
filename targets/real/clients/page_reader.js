// Opens report pages in Chromium for the tests of the reports crate. Arguments: the browser's name or path, and a
// JSON file of visits. It prints, for each visit, the value of each `read` and whatever else the page requested.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

/** @typedef {{ press: string } | { read: string }} Step */
/** @typedef {{ file: string, width: number, height: number, dark: boolean, steps: Step[] }} Visit */

const [executablePath, plan] = process.argv.slice(2);
/** @type {Visit[]} */
const visits = JSON.parse(readFileSync(plan, "utf8"));
const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND"] });
try {
  // The page's own policy would hide a request, or a failure to escape.
  const page = await browser.newPage({ bypassCSP: true, offline: true });
  page.setDefaultTimeout(120_000);
  await page.addInitScript("globalThis.all = (selector) => [...document.querySelectorAll(selector)]");
  /** @type {string[]} */
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  const seen = [];
  for (const { file, width, height, dark, steps } of visits) {
    const address = pathToFileURL(file).href;
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme: dark ? "dark" : "light" });
    await page.goto(address);
    const values = [];
    for (const step of steps) {
      if ("press" in step) await page.keyboard.press(step.press);
      else values.push(await page.evaluate(step.read));
    }
    seen.push({ values, requests: requested.splice(0).filter((url) => url !== address) });
  }
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
}
