/** Parsing of typed numbers, and formatting of numbers for display. */

/** Returns whether any of `languages` uses a decimal comma, which makes "1.500" ambiguous. */
export function usesDecimalComma(languages: readonly string[]): boolean {
  return languages.some((language) => {
    try {
      return (1.5).toLocaleString(language).includes(",");
    } catch {
      return false; // an invalid language tag, such as en-US@posix
    }
  });
}

const UNIT_PATTERNS_BY_SYMBOL: Record<string, RegExp> = {
  "%": /%|per ?cent|pct|prozent|pour ?cent|por ?ciento/i,
  $: /\$|dollar|\b(usd|cad|aud|nzd)\b/i,
  "€": /€|eur/i,
  "£": /£|pound|gbp/i,
  "¥": /¥|yen|yuan|jpy|cny/i,
};

/** Returns a unit symbol in `rawText`, such as % or $, that does not match `unit`. */
export function findMismatchedUnitSymbol(rawText: string, unit: string): string | undefined {
  if (!unit) return undefined;
  return Object.keys(UNIT_PATTERNS_BY_SYMBOL).find(
    (symbol) => rawText.includes(symbol) && !UNIT_PATTERNS_BY_SYMBOL[symbol].test(unit),
  );
}

// These patterns mirror number_parsing.py. tests/number_cases.json checks that the two agree.
const MAX_TEXT_LENGTH = 60;
const CURRENCY = "[$€£¥₹₩]";
const NUMBER_PARTS = new RegExp(
  `^${CURRENCY}? *([-+]?) *${CURRENCY}? *([\\d., ']*\\d[.,]?)([eE][-+]?\\d{1,4})? *(?:%|${CURRENCY})?$`,
);
const ACCOUNTING_NEGATIVE = new RegExp(`^${CURRENCY}? *\\(([^%]+)\\) *${CURRENCY}?$`);
const NOTATIONS: [pattern: RegExp, decimalSeparator: string][] = [
  [/^(\d*|[1-9]\d{0,2}([, '])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$/, "."],
  [/^(\d*|[1-9]\d{0,2}([. '])\d{3}(\2\d{3})*)(,\d*)?$/, ","],
];

/** Returns the ASCII form of `digit`. Unicode encodes each script's digits as a run from 0 to 9. */
function toAsciiDigit(digit: string): string {
  let offset = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0)! - offset - 1))) offset++;
  return String(offset % 10);
}

/** Returns `text` with the ASCII forms of its digits, signs, separators and spaces. */
function normalizeNumerals(text: string): string {
  return text
    .replace(/\p{Nd}/gu, toAsciiDigit)
    .replace(/\p{Cf}/gu, "")
    .replace(/\P{No}/gu, (character) => character.normalize("NFKC")) // 10² must not become 102
    .replace(/[−–‐‑‒]/g, "-")
    .replace(/[’\u066c]/g, "'")
    .replace(/\u066b/g, ".")
    .replace(/\u066a/g, "%")
    .trim();
}

/** Returns the possible values of `rawText`: none if it is invalid, two if it is ambiguous. */
export function parseNumberCandidates(
  rawText: string,
  unit = "",
  allowDecimalComma = false,
): number[] {
  let text = rawText.trim();
  if (/^\D/.test(unit) && text.toLowerCase().endsWith(unit.toLowerCase())) {
    text = text.slice(0, -unit.length);
  }
  if (text.length > MAX_TEXT_LENGTH) return [];
  text = normalizeNumerals(text).replace(ACCOUNTING_NEGATIVE, (_, inner) => `-${inner.trim()}`);
  const parts = NUMBER_PARTS.exec(text);
  if (!parts) return [];
  const [sign, digits, exponent] = [parts[1], parts[2].trim(), parts[3] ?? ""];
  const candidates = new Set<number>();
  for (const [pattern, decimalSeparator] of NOTATIONS) {
    if (!pattern.test(digits)) continue;
    const [integerPart, fraction = ""] = digits
      .split(decimalSeparator)
      .map((part) => part.replace(/\D/g, ""));
    candidates.add(Number(`${sign}${integerPart}.${fraction}${exponent}`) + 0);
    // With no comma, a point is the decimal separator, unless the locale groups digits with it.
    if (!digits.includes(",") && !allowDecimalComma) break;
  }
  return [...candidates].filter(Number.isFinite);
}

const MULTIPLIERS: Record<string, number> = { thousand: 1e3, million: 1e6, billion: 1e9 };
const ODDS_PATTERN =
  /^(\d+|one) ?(?:in|out of|\/) ?(?:an? )?(\d{1,3}(?:[,.\s'’]\d{3})+|\d+)? ?(thousand|million|billion)?$/;

/** Parses "1 in 500" or "one in a million" to `[percentage]`, and any other text to `[]`. */
export function parseOddsAsPercent(rawText: string): number[] {
  const [, numerator, digits, multiplierName] =
    ODDS_PATTERN.exec(rawText.trim().toLowerCase()) ?? [];
  const denominator = Number(digits?.replace(/\D/g, "") ?? 1) * (MULTIPLIERS[multiplierName] ?? 1);
  if (!(digits || multiplierName) || !denominator) return [];
  return [
    Number(((100 * (numerator === "one" ? 1 : Number(numerator))) / denominator).toPrecision(6)),
  ];
}

/** Formats `probability` as a frequency, such as "7 times in 10" or "about 1 time in 300". */
export function formatFrequency(probability: number): string {
  let [numerator, denominator] = [1, Number((1 / probability).toPrecision(2))];
  if (probability > 0.1 || (probability >= 0.01 && !isClose(probability, 1 / denominator))) {
    denominator = isClose(probability, Math.round(10 * probability) / 10) ? 10 : 100;
    numerator = Math.round(denominator * probability);
  }
  const prefix = isClose(probability, numerator / denominator) ? "" : "about ";
  return `${prefix}${numerator} time${numerator === 1 ? "" : "s"} in ${formatNumber(denominator)}`;
}

function isClose(value: number, reference: number): boolean {
  return Math.abs(value - reference) <= 1e-5 * value;
}

/** Rounds `value` to `digits` significant digits. An exact tie goes to even, as in Python. */
function roundSignificant(value: number, digits: number): number {
  const [mantissa, exponent] = value.toExponential(100).split("e");
  const truncated = mantissa.slice(0, mantissa.indexOf(".") + digits);
  const isTieAboveEven =
    /[02468]\.?$/.test(truncated) && /^50*$/.test(mantissa.slice(truncated.length));
  return Number(isTieAboveEven ? `${truncated}e${exponent}` : value.toPrecision(digits));
}

/** Formats `value` to `digits` significant digits. `parseNumberCandidates` accepts the result. */
export function formatNumber(value: number, digits = 15): string {
  const rounded = roundSignificant(value, digits);
  const magnitude = Math.abs(rounded);
  if (magnitude && (magnitude < 1e-4 || magnitude >= 1e11))
    return rounded.toExponential().replace("+", "");
  const [integerPart, fraction] = String(rounded).split(".");
  const grouped =
    magnitude >= 1e4 ? integerPart.replace(/\B(?=(\d{3})+$)/g, "\u202f") : integerPart;
  return fraction ? `${grouped}.${fraction}` : grouped;
}

export function formatQuantity(value: number, unit: string): string {
  return formatNumber(value) + (unit && unit !== "%" ? " " : "") + unit;
}
