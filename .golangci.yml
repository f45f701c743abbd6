version: "2"
linters:
  default: standard
  enable: [asasalint, bodyclose, copyloopvar, durationcheck, errorlint, gocheckcompilerdirectives, makezero, misspell, nolintlint, predeclared, revive, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    errorlint:
      comparison: false # only a bare io.EOF is a clean end; one that is wrapped is a failure
    misspell:
      ignore-rules: [licence, licences, rela] # the last is a type of ELF section
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
