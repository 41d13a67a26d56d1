// The pictures and words of pages, kept for a while so that they can be loaded ahead.

import { get, loadPicture } from "./api.js";

const A4 = 210 / 297;
const KEPT = 12;
const pages = new Map();

/** Gives `image`, `aspect` and `words`. A page without an image has the `problem`, and is tried again next time. */
export function loadPage(sha256, number) {
  const path = `pages/${sha256}/${number}`;
  const page = pages.get(path) ?? fetchPage(path);
  pages.delete(path);
  pages.set(path, page);
  if (pages.size > KEPT) pages.delete(pages.keys().next().value);
  return page;
}

async function fetchPage(path) {
  const [text, { image, problem }] = await Promise.all([
    get(`${path}/words`).catch(() => null),
    loadPicture(`${path}/picture`).then(
      (image) => ({ image }),
      (problem) => ({ problem }),
    ),
  ]);
  if (problem || !text) pages.delete(path);
  const aspect = image ? image.naturalWidth / image.naturalHeight : (text?.aspect ?? A4);
  return { image, problem, aspect, words: text?.words ?? [] };
}
