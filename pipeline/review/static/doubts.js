// Which of a row's values a reviewer is led to, and in what order.

const sureness = ({ cell }) => cell?.confidence ?? 1;

/**
 * Each value with no single reading, and for each open reason the least sure value that it is about.
 * A value is anything with a `field` and a `cell`. A reason is passed over once one of its values `isChecked`.
 */
export function doubtful(values, reasons) {
  const weakest = reasons
    .filter((reason) => !reason.settled)
    .map(({ paths }) => paths.flatMap((path) => values.filter(({ field }) => field.path === path)))
    .filter((about) => !about.some((value) => value.isChecked))
    .map((about) => about.sort((a, b) => sureness(a) - sureness(b))[0]);
  return values.filter((value) => weakest.includes(value) || (value.cell?.value === null && !value.isChecked));
}

/** The page that a row opens on. */
export function firstPage(row) {
  const values = row.blocks.flatMap(({ isGroup, fields, entry, rivals }) =>
    isGroup
      ? entry.flatMap((line) => fields.map((field) => ({ field, cell: line[field.name] })))
      : [{ field: fields[0], cell: entry, rivals }],
  );
  const [first] = doubtful(values, [...row.reasons, ...row.checks]);
  return (first?.cell ?? first?.rivals?.[0])?.page ?? row.pages[0];
}
