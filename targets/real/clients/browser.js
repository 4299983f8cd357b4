// Signs in on oidc-provider's own pages, in Chromium. Arguments: the browser's path, and the page.
import { chromium } from "playwright-core";

const [executablePath, start] = process.argv.slice(2);
// The pages ask for a font from the internet.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  page.setDefaultTimeout(120_000);
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  await page.goto(start);
  await page.fill("[name=login]", "user-a");
  await page.fill("[name=password]", "any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText("see the terminal").waitFor();
} finally {
  await browser.close();
}
