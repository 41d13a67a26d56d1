// What this tab keeps through a reload. Each tab has its own, so two reviewers can share a browser.

export function recall(name) {
  return JSON.parse(sessionStorage.getItem(`review ${name}`));
}

export function remember(name, value) {
  sessionStorage.setItem(`review ${name}`, JSON.stringify(value));
}

/** The same address may now serve other results, where only the reviewer's name means anything. */
export function forgetOtherThan(dest) {
  if (recall("dest") !== dest) for (const name of ["row", "filter", "limit", "decisions"]) remember(name, null);
  remember("dest", dest);
}
