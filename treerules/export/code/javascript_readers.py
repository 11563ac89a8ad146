"""The helpers that a generated JavaScript or TypeScript module may need.

TypeScript keeps what stands between « and », and JavaScript keeps the JSDoc tags.
"""

import json
import re

from treerules.model.column_types import ISO_FORM
from treerules.model.spelling import NULL_WORDS, NUMBER_FORM

READ = """
/**
 * A column's value, or null if it is missing.
 * @param {object} row
 * @param {string} name
 * @param {string} type A "flag" is a number or a Boolean, and a "moment" a Date or text.
 * @returns {any}
 */
function read(row«: object», name«: string», type«: string»)«: any» {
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
"""

READ_TEXT = r"""
/**
 * A column's text as training spelt it, or null if it is missing.
 * Outer spaces and the case of A to Z do not count. Other near misses are refused.
 * @param {object} row
 * @param {string} name
 * @param {string[]} known
 * @returns {any}
 */
function readText(row«: object», name«: string», known«: string[]», hadBlanks = false)«: any» {
  const text = read(row, name, "string");
  if (text === null || known.includes(text)) return text;
  const key = folded(text);
  if (key === "") return null;
  const match = known.find((value) => folded(value) === key);
  if (match !== undefined) return match;
  const blanks = hadBlanks ? NULL_WORDS : [""];
  if ([...known, ...blanks].map(gist).includes(gist(text))) {
    throw new RangeError(`${name} misspells a blank or a known value: ${JSON.stringify(text)}`);
  }
  return text;
}

/** @param {string} text */
function folded(text«: string») {
  return text.replace(/^ +|(?<! ) +$/g, "").replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/** @param {string} text */
function gist(text«: string») {
  const lower = text.normalize("NFKC").toUpperCase().toLowerCase();
  const spaced = lower.replace(/\u0307/g, "").replace(/[\p{White_Space}\x1c-\x1f]+/gu, " ");
  const plain = spaced.replace(/\p{C}/gu, "").trim();
  return /^NUMBER_FORM$/.test(plain) ? Number(plain) : plain;
}
""".replace("NULL_WORDS", json.dumps(["", *NULL_WORDS])).replace("NUMBER_FORM", NUMBER_FORM)

READ_TIME = """
/**
 * A column's Date or ISO text as UTC text that sorts in order of time, or NaN if it is missing.
 * For a column without a time zone, a Date is read by its UTC fields.
 * @param {object} row
 * @param {string} name
 * @param {string} type A "date", a "timestamp", or an "instant", which has a time zone.
 * @returns {any}
 */
function readTime(row«: object», name«: string», type«: string»)«: any» {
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
  const [whole, time, fraction, zone] = /^ISO_FORM$/.exec(text) ?? [];
  const day = text.slice(0, 10);
  const clock = (time ?? " 00:00").slice(1).replace(fraction ?? "", "").replace(zone ?? "", "");
  const offset = (zone ?? "Z").replace(/(\\d\\d):?(\\d*)/, (_, h, m) => `${h}:${m || "00"}`);
  const moment = new Date(`${day}T${clock}${offset}`);
  const isReal = whole && new Date(day).toJSON()?.startsWith(day) && !clock.startsWith("24");
  if (!isReal || Number.isNaN(moment.getTime()) || Boolean(zone) !== zoned) {
    throw new RangeError(`${name} must be YYYY-MM-DD, ${zoned ? "with" : "without"} a time zone`);
  }
  return moment.toISOString().slice(0, 19) + (fraction ?? ".").padEnd(7, "0").slice(0, 7);
}
""".replace("ISO_FORM", ISO_FORM)


def in_language(helper: str, *, is_typed: bool) -> str:
    """A helper as TypeScript or as JavaScript."""
    if is_typed:
        return re.sub(r"[«»]|^(?: \*|/\*\*) @.*\n", "", helper, flags=re.MULTILINE)
    return re.sub("«.*?»", "", helper)
