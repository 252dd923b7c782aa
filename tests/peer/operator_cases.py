"""Writes random cases of single operators, in all their opsets, with onnxruntime's answers, as lines of JSON."""

import argparse
import json
import re
import sys

import fused  # noqa: F401
import layers  # noqa: F401
import quantized  # noqa: F401
import standard  # noqa: F401
from answer import answer
from draft import FAMILIES, Draft

TRIES = 20  # drafts for each case wanted, as onnxruntime lacks many types and old opsets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="cases of each operator")
    parser.add_argument("--only", default="", help="a regular expression for the operators")
    arguments = parser.parse_args()
    for op in filter(re.compile(arguments.only).search, sorted(FAMILIES)):
        written = 0
        for seed in range(TRIES * arguments.count):
            draft = Draft(f"{op}/{seed}", op)
            FAMILIES[op](draft)
            case = answer(draft.case())
            if "error" not in case:
                print(json.dumps(case))
                written += 1
            if written == arguments.count:
                break
        else:
            print(f"{op}: onnxruntime answered only {written}: {case.get('error')}", file=sys.stderr)


if __name__ == "__main__":
    main()
