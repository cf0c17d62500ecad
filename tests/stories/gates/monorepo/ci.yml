name: CI
on: [pull_request, merge_group]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: test -s services/api/greeting.txt
  api-test:
    needs: lint
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: |
          if ! grep -q world services/api/greeting.txt; then
            echo "error: nobody greets the world"
            exit 1
          fi
