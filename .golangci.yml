version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, wastedassign]
  settings:
    staticcheck:
      checks: [S*, -ST1003] # The package name cpu_fallback has an underscore.
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
