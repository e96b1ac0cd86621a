import js from '@eslint/js';

export default [
  { ignores: ['build*/', '**/vendor/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'max-len': ['error', { code: 100, ignoreTemplateLiterals: true }],
      // Users' names reach the page, and must never be parsed as markup.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property })),
      ],
    },
  },
  // tsc knows the browser's names, and checks them.
  { files: ['src/render/html/page/*.js'], rules: { 'no-undef': 'off' } },
  {
    ignores: ['src/render/html/page/*.js', '*.mjs'],
    languageOptions: {
      sourceType: 'commonjs',
      globals: Object.fromEntries(
        ['console', 'process', 'gc', 'setTimeout', 'setInterval', '__filename']
          .map((name) => [name, 'readonly'])),
    },
  },
];
