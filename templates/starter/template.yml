boards:
  - value: project
    title: <repository> (Beltline)
