# Copy this to .github/workflows/. It fails a pull request if a compressed model would not work on
# iOS 17, or agrees too little with the float one, and it reports on the job's page.
name: Check the model

on: pull_request

jobs:
  check:
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Set this variable of the repository to the URL of a wheel of Russet.
      - run: pip install "$RUSSET_WHEEL"
        env:
          RUSSET_WHEEL: ${{ vars.RUSSET_WHEEL }}
      - name: Check
        run: russet check int8.mlpackage --target iOS17 --data held-out --markdown | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Compare
        if: ${{ !cancelled() }}
        run: russet compare model.mlpackage int8.mlpackage --data held-out --min-agreement 0.98 --markdown | tee -a "$GITHUB_STEP_SUMMARY"
