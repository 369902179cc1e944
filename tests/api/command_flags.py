"""The subcommands of `ndweave` with their arguments and flags, read from its help."""

import re
import subprocess
import sys
from collections.abc import Iterator


def describe(*words: str) -> Iterator[str]:
    name = " ".join(["ndweave", *words])
    text = subprocess.check_output([sys.executable, "-m", "ndweave", *words, "-h"], text=True)
    yield f"{name}: {re.findall(r'(?m)^Usage: (.*)', text)[0]}"
    for heading, section in re.findall(r"(?m)^(\w+):\n((?:  .*\n)+)", text):
        # An entry's description is beside it or, further indented, below it.
        for entry in re.split(r"\n(?! {7})", section.rstrip()):
            form = re.split(r"\s{2,}", entry.strip())[0]
            if heading != "Commands":
                notes = re.findall(r"\[(?:default|possible values): .*?\]", entry)
                yield " ".join([name, form, *notes])
            elif form != "help":
                yield from describe(*words, form)
