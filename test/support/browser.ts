import { execaSync } from "execa";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";

/** One browser for all the tests of a file. Returns a function that opens a page in it. */
export function sharedBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = process.env.CHROMIUM ?? execaSync("which", ["chromium"]).stdout;
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  /** `activity` collects the page's requests and console messages. */
  return async (html: string, context: BrowserContextOptions = {}) => {
    const page = await browser.newPage({ offline: true, viewport: { width: 1100, height: 6000 }, ...context });
    onTestFinished(() => page.close());
    const activity: string[] = [];
    page.on("request", (request) => activity.push(request.url()));
    page.on("console", (message) => activity.push(message.text()));
    await page.setContent(html);
    return { page, activity };
  };
}

/** The luminance of the page, and the contrast of each text with what is behind it. */
export function contrastOf(page: Page) {
  return page.evaluate(() => {
    const luminance = (color: string) =>
      color
        .match(/[\d.]+/g)!
        .slice(0, 3)
        .map((part) => Number(part) / 255)
        .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index]!, 0.05);
    const texts = [...document.querySelectorAll("main *:not(title)")].filter((element) =>
      [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.textContent!.trim()),
    );
    const ratios = texts.map((element) => {
      const style = getComputedStyle(element);
      const box = element.getBoundingClientRect();
      const under = document
        .elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2)
        .filter((other) => other !== element);
      const paints = under.map(
        (other) => getComputedStyle(other)[other.tagName === "path" ? "fill" : "backgroundColor"],
      );
      const behind = [style.backgroundColor, ...paints].find((paint) => paint.startsWith("rgb("))!;
      const [ink, paper] = [luminance(element.tagName === "text" ? style.fill : style.color), luminance(behind)];
      return { text: element.textContent, ratio: Math.max(ink / paper, paper / ink) };
    });
    return { background: luminance(getComputedStyle(document.body).backgroundColor), ratios };
  });
}
