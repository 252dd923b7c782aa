# Copy to .github/workflows/. Store the goldens once, with the same two commands and --update on the second.
name: Ascend
on: [push, pull_request]

jobs:
  verify:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        soc: [Ascend310B1, Ascend310P3]
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: go install github.com/belay/belay/cmd/belay@latest # better, a version
      - run: belay compile model.onnx --soc ${{ matrix.soc }} --no-fallback -o model.belay
      - run: belay verify model.belay --input x.npy --golden golden/${{ matrix.soc }} --junit report.xml
