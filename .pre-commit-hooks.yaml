# Both always run: a schema, an import or a header may have any name, or may have been deleted.
- id: mlgen-build
  name: mlgen build
  description: Brings generated code up to date with what [tool.mlgen] or `args` lists.
  entry: mlgen build
  language: python
  always_run: true
  pass_filenames: false
- id: mlgen-verify
  name: mlgen verify
  description: Holds the schema that `args` names against its C headers.
  entry: mlgen verify
  language: python
  always_run: true
  pass_filenames: false
