import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import reactHooks from "eslint-plugin-react-hooks";
import globals from "globals";
import typescript from "typescript-eslint";

const PAGES = ["daemon/console/**", "examples/react-sql/src/**"];
const HTML_SINKS = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/";

export default defineConfig(
  globalIgnores(["target", "**/dist", "**/.venv"]),
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: PAGES, languageOptions: { globals: globals.node } },
  // Browser tests hand functions to the page.
  {
    files: [...PAGES, "examples/react-sql/test/**", "tests/interop/web/**"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: PAGES,
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: `:matches(Identifier, JSXIdentifier)[name=${HTML_SINKS}]`,
          message: "Servers' text must stay text.",
        },
      ],
    },
  },
  {
    files: ["**/*.{ts,tsx}"],
    extends: [typescript.configs.strict],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  { files: ["examples/react-sql/src/**"], extends: [reactHooks.configs.flat.recommended] },
);
