"""Gathers what the report shows, and renders it."""

import os
import re
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from clspec.advice import advised
from clspec.check.run import Result
from clspec.diagnostics import as_json, catalogue
from clspec.pipeline import Project
from clspec.report.actions import grouped
from clspec.report.evidence import Evidence
from clspec.report.kernels import STATES, Json, Kernels, size_named
from clspec.report.texts import Excerpts, SourcePool
from clspec.report.verdict import verdict
from clspec.resources import TEMPLATES

_FOLDER = os.path.join(TEMPLATES, "report")
# Each comes after those that it imports.
_MODULES = ("dom", "model", "address", "chart", "compare", "runs", "detail", "lists", "main")
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.M)


def _script() -> Markup:
    """The page is one file, so its modules share one scope."""
    texts = (Path(_FOLDER, f"{name}.js").read_text("utf-8") for name in _MODULES)
    return Markup("".join(_MODULE_SYNTAX.sub("", text) for text in texts))


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _content(project: Project, result: Result, evidence: Evidence) -> Json:
    plan, runs = project.plan, evidence.runs()
    verified = evidence.verification.diagnostics if evidence.verification else ()
    groups = grouped(
        advised((*result.diagnostics, *verified), project.inputs, plan),
        {run["name"]: run["nanoseconds"] for run in runs},
    )
    findings = [each for group in groups for each in group]
    sources, excerpts = SourcePool(project), Excerpts(plan.files, (each.where for each in findings))
    kernels = Kernels(project, result, findings, sources)
    data = {
        "kernels": [kernels.describe(entry) for entry in plan.listed],
        "findings": [{**as_json(each), "text": excerpts.at(each.where), "size": size_named(each)} for each in findings],
        "codes": {each.code: {"cause": catalogue()[each.code].cause} for each in findings},
        "states": {state: {"label": text, "meaning": meaning} for state, (text, meaning) in STATES.items()},
        "runs": runs,
        "capturedOn": list(dict.fromkeys(kind.device.name for kind in evidence.kinds)),
    }
    return {
        "title": ", ".join(os.path.basename(os.path.abspath(root)) for root in project.inputs.roots),
        "target": result.target.name,
        "verdict": verdict(project, result, findings, evidence),
        "data": data,
        "sources": sources.content(),
        "script": _script(),
    }


def render(project: Project, result: Result, evidence: Evidence) -> bytes:
    loader = jinja2.FileSystemLoader(_FOLDER)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["prose"] = _prose
    page = environment.get_template("report.html").render(page=_content(project, result, evidence))
    return page.encode(errors="replace")
