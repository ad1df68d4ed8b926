"""Makes random edits to the host code of any tree. Many leave code that does not compile, as edits do."""

import re

SUFFIXES = (".c", ".cc", ".cpp", ".h", ".hpp", ".py")
_STATEMENT = re.compile(r"[ \t]+\w.*;\s*$|    +[\w.\[\]]+ ?[=(].*[\w)\]]\s*$")


def _replace(random, line, pattern, new):
    match = random.choice(list(re.finditer(pattern, line)) or [None])
    return line[: match.start()] + new + line[match.end() :] if match else line


def _edited(random, lines, statement, word, header, is_python):
    """The new text of a file. The statement, the word and the header are some of the tree's."""

    def where(pattern=""):
        return random.choice([n for n, line in enumerate(lines) if re.search(pattern, line)] or [0])

    number, fresh = str(random.choice([1, 2, 8, 32, 96, 384, 640])), f"added{random.randrange(4)}"
    inside = random.choice([n for n, line in enumerate(lines) if _STATEMENT.match(line)] or [0])
    indent = re.match(r"\s*", lines[inside])[0]
    kind = random.choice(
        "size size size store store remove remove rename rename function function "
        "global macro define include condition comment move idle idle branch join".split()
    )
    match kind:
        case "size" | "define":
            at = where(r"\b\d+\b" if kind == "size" else r"^(#\s*define|\w+ =).*\b\d+\b")
            lines[at] = _replace(random, lines[at], r"\b\d+\b", number)
        case "store":
            lines.insert(inside + random.randrange(2), indent + statement)
        case "remove":
            del lines[random.choice([inside, inside, where(r";\s*$|^#\s*(define|include)|^\w+ =|\}\s*$")])]
        case "rename":
            at = where(r"[A-Za-z_]")
            lines[at] = _replace(random, lines[at], r"[A-Za-z_]\w*", word)
        case "function":
            name = random.choice([fresh, fresh, word])
            text = f"def {name}():\n    {statement}" if is_python else f"void {name}(void)\n{{\n    {statement}\n}}"
            lines.insert(random.choice([len(lines), where(r"^(def |class |\w.*\)\s*\{?$)")]), text)
        case "global":
            lines.insert(where(r"^\w"), f"{word} = {number}" if is_python else f"size_t {word} = {number};")
        case "macro" if not is_python:
            lines.insert(where(), f"#define {word}{random.choice([' ', '(...) '])}{number}")
        case "include":
            lines.insert(0, f"from {header.partition('.')[0]} import *" if is_python else f'#include "{header}"')
        case "condition" if not is_python:
            lines[inside] = f"#if {random.choice(['0', word, f'defined({word})'])}\n{lines[inside]}\n#endif"
        case "idle" if not is_python:
            forms = (f"int {fresh} = {word} * 2;", f'printf("%d", {word});', f"clSetKernelArg({word}, 0, 4, &{word});")
            lines.insert(inside + random.randrange(2), indent + random.choice(forms))
        case "branch" if not is_python:
            lines[inside] = random.choice(["if ({})\n{}", "if ({}) {{\n{}\n}}", "if ({}) return;\n{}"]).format(
                word, lines[inside]
            )
        case "join":
            lines[inside : inside + 2] = [" ".join(lines[inside : inside + 2])]
        case "move":
            line = lines.pop(where(r";\s*$|^#\s*define|^\w+ ="))
            lines.insert(random.randrange(len(lines) + 1), line)
        case _:
            lines.insert(where(), ("#" if is_python else "//") + f" {statement}\n")
    return kind, "\n".join(lines)


def edit(random, paths):
    """Changes, adds or deletes one file, and says what it did. `paths` is kept up to date."""
    path = random.choice(paths)
    is_python = path.suffix == ".py"
    lines = path.read_text("latin-1").split("\n")
    other = random.choice([path, random.choice([one for one in paths if (one.suffix == ".py") == is_python])])
    text = other.read_text("latin-1")
    statement = random.choice([line for line in text.split("\n") if _STATEMENT.match(line)] or ["f()"]).strip()
    if random.random() < 0.04 and len(paths) > 2:
        path.unlink()
        paths.remove(path)
        return f"delete {path.name}"
    if random.random() < 0.06:
        paths.append(path := path.with_stem(f"{path.stem}_{random.randrange(1 << 20)}"))
    word = random.choice(re.findall(r"[A-Za-z_]\w*", random.choice([text, statement])) or ["n"])
    kind, text = _edited(random, lines, statement, word, other.name, is_python)
    path.write_text(text, "latin-1")
    return f"{kind} in {path.name}"
