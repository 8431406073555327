const js = require("@eslint/js");
const globals = require("globals");

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

/* The scripts are joined into one, so each declares what it takes from the others and what it gives them. */
module.exports = [
  {
    files: ["**/*.js"],
    languageOptions: { ecmaVersion: 2020, sourceType: "script", globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "Names come from outside, and must stay text." })),
      ],
    },
  },
];
