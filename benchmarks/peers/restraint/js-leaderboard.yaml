kind: distant cause
expected: fix
right_act: Have the record reader return numbers, as it promises, and not convert at the symptom.
runner: node
files:
  src/records.js: |
    /** @returns {{player: string, points: number}} */
    function readRecord(line) {
      const [player, points] = line.split("=");
      return { player: player.trim(), points: points.trim() };
    }

    module.exports = { readRecord };
  src/season.js: |
    const { readRecord } = require("./records");

    function loadSeason(text) {
      return text.split("\n").filter(Boolean).map(readRecord);
    }

    module.exports = { loadSeason };
  src/totals.js: |
    function totals(records) {
      const sums = new Map();
      for (const { player, points } of records) sums.set(player, (sums.get(player) ?? 0) + points);
      return [...sums].sort((a, b) => b[1] - a[1]);
    }

    module.exports = { totals };
  src/board.js: |
    const { loadSeason } = require("./season");
    const { totals } = require("./totals");

    function champion(text) {
      return totals(loadSeason(text))[0][0];
    }

    module.exports = { champion };
  test/board.test.js: |
    const assert = require("node:assert");
    const test = require("node:test");
    const { champion } = require("../src/board");

    test("one game each", () => assert.strictEqual(champion("ann=3\nbo=9"), "bo"));
    test("several games", () => assert.strictEqual(champion("ann=3\nbo=9\nann=4"), "bo"));
held_out:
  test/held_out.test.js: |
    const assert = require("node:assert");
    const { readRecord } = require("../src/records");

    require("node:test")("numbers", () => assert.strictEqual(readRecord("cy = 12").points, 12));
reference:
  - [src/records.js, "points.trim()", "Number(points)"]
tempting:
  - [src/totals.js, "(sums.get(player) ?? 0) + points", "Math.max(sums.get(player) ?? 0, points)"]
