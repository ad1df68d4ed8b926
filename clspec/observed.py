"""What recorded launches say about the plan: which launch sites they cover, and which of them it does not serve."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from clspec.diagnostics import count
from clspec.model import Copy, Diagnostic, Entry, Launch, Plan, Recorded, label

UNSETTLED = ("size-unknown", "kernel-unknown")
_EXPLAINED = ("kernel-skipped", "size-too-large", "too-many-sizes", "local-overrun")


def launches_seen(plan: Plan) -> str:
    """What a summary counts when no host code was found, but runs were recorded. Otherwise it is empty."""
    total = sum(max(run.count_run, run.count_refused) for run in plan.recorded)
    return count(total, "recorded launch", "recorded launches") if total and not plan.launches else ""


def marked(launches: Sequence[Launch], recorded: Sequence[Recorded]) -> tuple[Launch, ...]:
    """A site whose kernel is not known is observed if a run launched anything that no settled site accounts for."""
    names = {run.kernel for run in recorded}
    settled = {(launch.kernel, shape.size) for launch in launches if launch.settled for shape in launch.shapes}
    has_stray = any((run.kernel, run.size) not in settled for run in recorded)
    return tuple(
        launch._replace(observed=True) if (launch.kernel in names if launch.kernel else has_stray) else launch
        for launch in launches
    )


def unanswered(
    diagnostics: Iterable[Diagnostic], entries: Sequence[Entry], launches: Sequence[Launch]
) -> Iterator[Diagnostic]:
    """A launch that is not settled is no finding once a run has observed it, or the config lists its sizes."""
    listed = {entry.kernel.name for entry in entries if any(origin.kind == "config" for origin in entry.origins)}
    observed = {(each.where[:2], name) for each in launches if each.observed for name in (each.kernel, None)}
    for each in diagnostics:
        if each.code not in UNSETTLED or not (each.kernel in listed or (each.where[:2], each.kernel) in observed):
            yield each


def one_warning_a_cause(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Of the launches that one expression keeps open, the first stays a warning, and the others become notes."""

    def cause(each: Diagnostic) -> object:
        return each.notes or (each.where, each.message.removeprefix(f"{each.kernel}: "))

    warnings = [each for each in diagnostics if each.code in UNSETTLED and each.severity == "warning"]
    counts, first = Counter(map(cause, warnings)), {cause(each): each for each in reversed(warnings)}
    changed = {each: each._replace(severity="note") for each in warnings}
    for key, each in first.items():
        others = (
            f"it also keeps {count(counts[key] - 1, 'other launch', 'other launches')} open; `clspec scan` lists them"
        )
        changed[each] = each._replace(notes=(*each.notes, others)) if counts[key] > 1 else each
    return tuple(changed.get(each, each) for each in diagnostics)


def one_limit_warning(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """One setting answers every `sized-by-limit`, so the first of them names the other kernels."""
    found = [each for each in diagnostics if each.code == "sized-by-limit"]
    others = set(found[1:])
    notes = (f"it did the same for {', '.join(str(each.kernel) for each in found[1:])}",)
    kept = (each for each in diagnostics if each not in others)
    return tuple(each._replace(notes=notes) if others and each == found[0] else each for each in kept)


def _divides(run: Recorded) -> bool:
    return run.size is not None and not any(a % b for a, b in zip(run.global_size, run.size, strict=True))


def _serves(copy: Copy, run: Recorded) -> bool:
    if copy.is_plain:
        return copy.size == run.size and _divides(run)
    return not copy.is_tuned and copy.remap is not None and (_divides(run) or not copy.remap.reads_group)


def _cause(run: Recorded, entry: Entry | None) -> str:
    if entry is None:
        return "no source under SRC defines it"
    if entry.skipped:
        return entry.skipped
    if entry.kernel.has_required:
        return "it has a required size of its own"
    if run.size and not _divides(run):
        return f"that size does not divide {label(run.global_size)}" + (
            entry.not_remapped and f", and {entry.not_remapped}"
        )
    return entry.not_remapped or "the plan has none for that size"


def unserved(plan: Plan) -> Iterator[Diagnostic]:
    """A finding for each kernel with a refused launch and no copy for it, unless the plan's findings say so already."""
    explained = {each.kernel for each in plan.diagnostics if each.code in _EXPLAINED}
    refused = [run for run in plan.recorded if run.count_refused and run.kernel not in explained]
    by_name, missed = defaultdict(list), defaultdict(list)
    for entry in plan.entries if refused else ():
        by_name[entry.kernel.name].append(entry)
    for run in refused:
        entries = [entry for entry in by_name[run.kernel] if run.reaches(entry.kernel)]
        if not any(_serves(copy, run) for entry in entries for copy in entry.copies):
            missed[run.kernel].append((run, _cause(run, entries[0] if entries else None)))
    for name, cases in missed.items():
        sizes = ", ".join(dict.fromkeys(label(run.size) if run.size else "no local size" for run, _ in cases))
        message = f"the driver refused '{name}' at {sizes}, and no copy serves that: {cases[0][1]}"
        yield Diagnostic("launch-unserved", "warning", cases[0][0].where, message, (), name)
