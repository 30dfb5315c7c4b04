import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  formatFrequency,
  parseOddsAsPercent,
  findMismatchedUnitSymbol,
  formatNumber,
  formatQuantity,
  parseNumberCandidates,
  usesDecimalComma,
} from "./numbers.ts";

type SharedCase<Input> = Input & { expected: unknown };

/** The cases that tests/test_numbers.py also runs. */
const CASES: {
  parse_number_candidates: SharedCase<{ text: string }>[];
  format_number: SharedCase<{ value: number; digits: number }>[];
  format_quantity: SharedCase<{ value: number; unit: string }>[];
} = JSON.parse(readFileSync(new URL("../../../tests/number_cases.json", import.meta.url), "utf8"));

for (const { text, expected } of CASES.parse_number_candidates) {
  test(`parseNumberCandidates parses ${JSON.stringify(text)}`, () => {
    // Python always considers both decimal separators.
    assert.deepEqual(parseNumberCandidates(text, "", true), expected);
  });
}

for (const { value, digits, expected } of CASES.format_number) {
  test(`formatNumber formats ${value} to ${digits} digits`, () =>
    assert.equal(formatNumber(value, digits), expected));
}

for (const { value, unit, expected } of CASES.format_quantity) {
  test(`formatQuantity formats ${value} with unit "${unit}"`, () =>
    assert.equal(formatQuantity(value, unit), expected));
}

test("parseNumberCandidates strips only the question's unit", () => {
  assert.deepEqual(parseNumberCandidates("12 m", "m"), [12]);
  assert.deepEqual(parseNumberCandidates("12 km", "m"), []);
});

test("parseNumberCandidates prefers a decimal point by default", () => {
  for (const { text, expected } of CASES.parse_number_candidates) {
    const candidates = expected as number[];
    const expectedCandidates = text.includes(",") ? candidates : candidates.slice(0, 1);
    assert.deepEqual(parseNumberCandidates(text, "m"), expectedCandidates, text);
  }
});

test("asks about a point where commas are decimal", () => {
  assert.ok(usesDecimalComma(["en-GB", "de"]) && !usesDecimalComma(["en-US@posix", "en"]));
  assert.deepEqual(parseNumberCandidates("250.000", "m", true), [250, 250000]);
  assert.deepEqual(parseNumberCandidates("0.125", "m", true), [0.125]);
  assert.deepEqual(parseNumberCandidates("2.5", "m", true), [2.5]);
});

test("notices the sign of another unit", () => {
  assert.equal(findMismatchedUnitSymbol("5%", "°C"), "%");
  assert.equal(findMismatchedUnitSymbol("$5", "€ million"), "$");
  for (const unit of ["", "%", "percent of GDP"])
    assert.equal(findMismatchedUnitSymbol("5%", unit), undefined);
  assert.equal(findMismatchedUnitSymbol("$5", "USD"), undefined);
});

test("reads back what it prints", () => {
  for (const value of [0, 1e-12, -0.00123, 1200, 12345.678, -1234567, 1e15, 1.5e99]) {
    assert.deepEqual(parseNumberCandidates(formatNumber(value)), [value]);
  }
});

test("odds are read as percentages", () => {
  const texts = ["1 in 500", "1/8", "one in a million", "3 out of 10,000", "1 in 2 million"];
  assert.deepEqual(texts.flatMap(parseOddsAsPercent), [0.2, 12.5, 0.0001, 0.03, 0.00005]);
  assert.deepEqual(["1 in", "1 in 0", "1 in 2.5", "500"].flatMap(parseOddsAsPercent), []);
});

test("a chance is said as a frequency", () => {
  assert.deepEqual([0.7, 0.73, 0.05, 0.07, 0.002, 0.007].map(formatFrequency), [
    "7 times in 10",
    "73 times in 100",
    "1 time in 20",
    "7 times in 100",
    "1 time in 500",
    "about 1 time in 140",
  ]);
});
