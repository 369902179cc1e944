"""The public items of the `ndweave` crate, read from the pages that `cargo doc` writes.

Those pages hold what other crates re-export and leave out what is hidden. Rustdoc's JSON does
neither, and needs a nightly compiler.
"""

import html
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

# They are the `half` crate's, and so are their methods.
FOREIGN = {"f16", "bf16"}
# Which other traits the compiler implements by itself depends on its version.
AUTOMATIC = re.compile(r"\b(Send|Sync) for ")
MEMBER = re.compile(
    r'<h2 id="(?P<heading>[\w-]+)"'
    r'|<section id="[^"]*" class="(?P<kind>[^"]*)">(?:(?!<section).)*?'
    r'<h[34] class="code-header">(?P<code>.*?)</h[34]>'
    r'|<span id="structfield[^>]*>.*?<code>(?P<field>.*?)</code>',
    re.DOTALL,
)


def plain(markup: str) -> str:
    """Code on one line, however rustdoc wrapped it."""
    markup = re.sub(r'<summary.*?</summary>|<a href="#" class="tooltip".*?</a>', "", markup)
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    return re.sub(r"(?<=\() |,? (?=\))|,$", "", " ".join(text.split()))


def members(name: str, page: str) -> Iterator[str]:
    heading = ""
    for match in MEMBER.finditer(page):
        heading = match["heading"] or heading
        if match["heading"] or heading in ("blanket-implementations", "implementors"):
            continue
        code = plain(match["code"] or match["field"])
        if heading == "synthetic-implementations":
            if AUTOMATIC.search(code):
                yield f"{name}: {code}"
        elif match["kind"] == "impl":
            if heading != "implementations" and "StructuralPartialEq" not in code:
                yield f"{name}: {code}"
        elif "trait-impl" not in (match["kind"] or "") and heading != "foreign-impls":
            yield f"{name}: {'required ' * heading.startswith('required')}{code}"


def in_pages(folder: Path) -> Iterator[str]:
    index = (folder / "all.html").read_text(encoding="utf-8").partition('id="main-content"')[2]
    for link, markup in re.findall(r'<li><a href="([^"]+)">(.*?)</a>', index):
        name, page = plain(markup), (folder / link).read_text(encoding="utf-8")
        declaration, *_ = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)
        yield f"{name}: {plain(declaration).partition(' {')[0]}"
        if name not in FOREIGN:
            yield from members(name, page)


def describe(root: Path) -> Iterator[str]:
    def cargo(*arguments: str) -> bytes:
        command = ["cargo", *arguments, "--no-deps", "--locked", "--quiet"]
        return subprocess.check_output(command, cwd=root)

    cargo("doc", "--package", "ndweave", "--features", "ndarray")
    workspace = json.loads(cargo("metadata", "--format-version", "1"))
    [features] = (it["features"] for it in workspace["packages"] if it["name"] == "ndweave")
    for feature in features.keys() - {"default"}:
        yield f"feature {feature}: {'on' if feature in features['default'] else 'off'}"
    yield from in_pages(Path(workspace["target_directory"], "doc", "ndweave"))
