// The dialog that asks for a file's page ranges.

import { loadPicture } from "./api.js";
import { $, button, element, onEnter } from "./dom.js";

const spell = (parts) => parts.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");

/** The ranges in order, or null unless they lie within the file and apart. */
function parse(text, count) {
  const pieces = text
    .replace(/\s*[-–]\s*/g, "-")
    .split(/[\s,;]+/)
    .filter(Boolean);
  const matches = pieces.map((piece) => piece.match(/^(\d+)(?:-(\d+))?$/));
  if (matches.includes(null)) return null;
  const parts = matches.map((match) => [Number(match[1]), Number(match[2] ?? match[1])]).sort((a, b) => a[0] - b[0]);
  const fits = ([first, last], at) => first > (at ? parts[at - 1][1] : 0) && first <= last && last <= count;
  return parts.every(fits) ? parts : null;
}

onEnter($("ranges"), () => $("split-go").click());

export function askForParts(row, onSplit) {
  const count = row.filePages[1];
  const parts = () => parse($("ranges").value, count);
  const starts = () => new Set((parts() ?? []).map(([first]) => first));

  const inView = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      inView.unobserve(target);
      const path = `pages/${row.sha256}/${target.value}/picture?small`;
      loadPicture(path).then(
        (image) => target.firstChild.replaceWith(image),
        () => {},
      );
    }
  });
  const thumbnails = Array.from({ length: count }, (_, at) => {
    const node = button(element("img", { alt: "" }), () => toggle(at + 1), { value: at + 1 });
    node.append(`Page ${at + 1}`);
    inView.observe(node);
    return node;
  });

  function toggle(page) {
    const chosen = starts();
    if (!chosen.delete(page)) chosen.add(page);
    const firsts = [...chosen.add(1)].sort((a, b) => a - b);
    $("ranges").value = spell(firsts.map((first, at) => [first, (firsts[at + 1] ?? count + 1) - 1]));
    draw();
  }

  function draw() {
    const [found, firsts] = [parts(), starts()];
    thumbnails.forEach((node, at) => (node.ariaPressed = String(firsts.has(at + 1))));
    const left = count - (found ?? []).reduce((sum, [first, last]) => sum + last - first + 1, 0);
    const joins = found?.length === 1 && !left && row.parts.length > 1;
    $("split-go").disabled = !(joins || found?.length > 1);
    $("split-go").textContent = joins ? "Join pages" : "Split file";
    if (joins) $("split-note").textContent = "One invoice.";
    else if ($("split-go").disabled)
      $("split-note").textContent = `Give two or more ranges within pages 1-${count} that do not overlap.`;
    else
      $("split-note").textContent = `${found.length} invoices.${left ? ` Pages left out of all of them: ${left}.` : ""}`;
  }

  $("ranges").value = spell(row.parts);
  $("ranges").oninput = draw;
  $("split-cancel").onclick = () => $("split-dialog").close();
  $("split-go").onclick = () => ($("split-dialog").close(), onSplit(parts()));
  $("split-dialog").onclose = () => inView.disconnect();
  $("thumbnails").replaceChildren(...thumbnails);
  draw();
  $("split-dialog").showModal();
  thumbnails[row.pages[0] - 1].scrollIntoView({ block: "center" });
  $("ranges").focus({ preventScroll: true });
  $("ranges").select();
}
