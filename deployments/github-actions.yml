# Fails a pull request that makes the answers worse. Copy it to .github/workflows/; docs/ci.md has the steps.
name: voirdire

on:
  pull_request:
  push:
    branches: [main] # fills the cache that every pull request can read

permissions:
  contents: read

concurrency:
  group: voirdire-${{ github.ref }}
  cancel-in-progress: false

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
          cache: pip

      - name: Install
        run: pip install -r requirements.txt # it names voirdire, at a fixed version or commit

      - name: Generate the answers
        run: python generate.py # your own program, which writes the files under `samples:`

      - name: Restore the judges' replies
        uses: actions/cache/restore@v5
        with:
          path: results/journal.sqlite*
          key: voirdire-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: voirdire-

      - name: Judge, and apply the gates
        run: voirdire run --junit voirdire-junit.xml --summary "$GITHUB_STEP_SUMMARY"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Save the judges' replies
        if: always() # they are paid for, even if a gate failed
        uses: actions/cache/save@v5
        with:
          path: results/journal.sqlite*
          key: voirdire-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: voirdire
          path: |
            voirdire-junit.xml
            results/report.html
            results/results.duckdb
