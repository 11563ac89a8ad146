// The helpers that a generated JavaScript or TypeScript module may need. They are copied from here.

/**
 * A column's value, or null if it is missing.
 * @param {object} row
 * @param {string} name
 * @param {string} type A "flag" is a number or a Boolean, and a "moment" a Date or text.
 * @returns {any}
 */
function read(row, name, type) {
  const has = Object.hasOwn(row, name) || (name in row && !(name in Object.prototype));
  if (!has) throw new TypeError(`the row has no column ${name}`);
  const value = Reflect.get(row, name);
  if (value === null || value === undefined || Number.isNaN(value)) return null;
  if (typeof value === type) return value;
  if (typeof value === "bigint" && type === "number") return Number(value);
  if (type === "flag") return typeof value === "boolean" ? +value : read(row, name, "number");
  if (type === "moment") return value instanceof Date ? value : read(row, name, "string");
  throw new TypeError(`${name} must be a ${type}, but has the type ${typeof value}`);
}

/**
 * A column's text as training spelt it, or null if it is missing.
 * Outer spaces and the case of A to Z do not count. Other near misses are refused.
 * @param {object} row
 * @param {string} name
 * @param {string[]} known
 * @returns {any}
 */
function readText(row, name, known, hadBlanks = false) {
  const text = read(row, name, "string");
  if (text === null || known.includes(text)) return text;
  const key = trimmedLower(text);
  if (key === "") return null;
  const match = known.find((value) => trimmedLower(value) === key);
  if (match !== undefined) return match;
  const blanks = hadBlanks ? ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"] : [""];
  if ([...known, ...blanks].map(normalized).includes(normalized(text))) {
    throw new RangeError(`${name} misspells a blank or a known value: ${JSON.stringify(text)}`);
  }
  return text;
}

/** @param {string} text */
function trimmedLower(text) {
  return text.replace(/^ +|(?<! ) +$/g, "").replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/** @param {string} text */
function normalized(text) {
  const lower = text.normalize("NFKC").toUpperCase().toLowerCase();
  const spaced = lower.replace(/\u0307/g, "").replace(/[\p{White_Space}\x1c-\x1f]+/gu, " ");
  const plain = spaced.replace(/\p{C}/gu, "").trim();
  return /^[-+]?[0-9]{1,15}(\.[0-9]*)?$/.test(plain) ? Number(plain) : plain;
}

/**
 * A column's Date or ISO text as UTC text that sorts in order of time, or NaN if it is missing.
 * For a column without a time zone, a Date is read by its UTC fields.
 * @param {object} row
 * @param {string} name
 * @param {string} type A "date", a "timestamp", or an "instant", which has a time zone.
 * @returns {any}
 */
function readTime(row, name, type) {
  const value = read(row, name, "moment");
  const zoned = type === "instant";
  if (value instanceof Date) {
    // Local midnight, as database drivers give it, can be the day before in UTC.
    if (type === "date" && !value.toISOString().endsWith("T00:00:00.000Z")) {
      throw new RangeError(`${name} must be YYYY-MM-DD, or a Date at midnight in UTC`);
    }
    return value.toISOString().replace("Z", "000");
  }
  const text = (value ?? "").replace(/^ +|(?<! ) +$/g, "");
  if (text === "") return NaN;
  const [whole, time, fraction, zone] = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(?::\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(?::?\d\d)?)?)?$/.exec(text) ?? [];
  const day = text.slice(0, 10);
  const clock = (time ?? " 00:00").slice(1).replace(fraction ?? "", "").replace(zone ?? "", "");
  const offset = (zone ?? "Z").replace(/(\d\d):?(\d*)/, (_, h, m) => `${h}:${m || "00"}`);
  const moment = new Date(`${day}T${clock}${offset}`);
  const isReal = whole && new Date(day).toJSON()?.startsWith(day) && !clock.startsWith("24");
  if (!isReal || Number.isNaN(moment.getTime()) || Boolean(zone) !== zoned) {
    throw new RangeError(`${name} must be YYYY-MM-DD, ${zoned ? "with" : "without"} a time zone`);
  }
  return moment.toISOString().slice(0, 19) + (fraction ?? ".").padEnd(7, "0").slice(0, 7);
}
