import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config(js.configs.recommended, ts.configs.recommended, {
  files: ["src/controls/**", "src/questionnaire/**"],
  rules: {
    "no-restricted-imports": ["error", { patterns: ["@jupyter*/*", "@anywidget/*", "../widgets/*", "../lab/*"] }],
  },
});
