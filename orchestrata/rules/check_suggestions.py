"""Suggesting a check from the files at a repository's root."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from shlex import quote
from typing import Any

from orchestrata.rules.check_definitions import Check

_TEST_GROUPS = ("tests", "test", "testing", "dev")
_TEST_REQUIREMENTS = re.compile(
    r"requirements[-_/](tests?|testing|dev)\.txt|(tests?|dev)[-_/]requirements\.txt"
)
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock")
_NODE_FILES = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml"),
    *("pnpm-workspace.yaml", ".pnpmfile.cjs", "yarn.lock", ".yarnrc", ".yarnrc.yml"),
)


@dataclass(frozen=True)
class Project:
    paths: Collection[str]
    # Gives a file's text, or "" if there is no such file.
    read: Callable[[str], str]


@dataclass(frozen=True)
class Suggestion:
    language: str
    # The program that the server must have.
    program: str
    check: Check


def suggest(project: Project) -> list[Suggestion]:
    return [*_python(project), *_node(project), *_go(project)]


def _python(project: Project) -> Iterator[Suggestion]:
    files = [name for name in _PYTHON_FILES if name in project.paths]
    requirements = [
        *(name for name in ["requirements.txt"] if name in project.paths),
        *sorted(filter(_TEST_REQUIREMENTS.fullmatch, project.paths)),
    ]
    if not (files or requirements):
        return
    setup = ["python3 -m venv .venv", *_python_installs(project, requirements)]
    uses_pytest = any("pytest" in project.read(name) for name in (*files, *requirements))
    if "manage.py" in project.paths and not uses_pytest:
        run = "python manage.py test"
    else:
        setup.append("pip install pytest")
        run = 'python -m pytest --junitxml="$JUNIT"'
    watched = [*files, *["requirements*.txt", *requirements] * bool(requirements)]
    check = Check("python", run, setup="\n".join(setup), setup_files=_from_root(watched))
    yield Suggestion("Python", "python3", check)


def _python_installs(project: Project, requirements: list[str]) -> list[str]:
    settings = _parsed(tomllib.loads, project.read("pyproject.toml"))
    group = _first(_TEST_GROUPS, _table(settings, "dependency-groups"))
    extra = _first(_TEST_GROUPS, _table(settings, "project", "optional-dependencies"))
    if "uv.lock" in project.paths:
        chosen = f" --no-default-groups --group {group}" * bool(group)
        chosen += f" --extra {extra}" * bool(extra)
        # `uv sync` would fetch from the addresses in the lock file, and not from a mirror.
        export = f"/tmp/uv/bin/uv export --quiet --frozen --no-hashes{chosen} -o /tmp/locked.txt"
        return [_tool("uv"), export, "pip install -r /tmp/locked.txt"]
    if "poetry.lock" in project.paths or _table(settings, "tool", "poetry"):
        return [_tool("poetry"), "/tmp/poetry/bin/poetry install --all-extras"]
    if not extra and "extras_require" in (old := project.read("setup.py")):
        extra = _first(_TEST_GROUPS, re.findall(r"""["'](\w+)["']\s*:""", old))
    is_package = "setup.py" in project.paths or bool({"project", "build-system"} & settings.keys())
    wanted = [
        *[f"-e {quote(f'.[{extra}]' if extra else '.')}"] * is_package,
        *[f"--group {group}"] * bool(group),
        *(f"-r {quote(name)}" for name in requirements),
    ]
    # `--group` needs a newer pip than most Pythons come with.
    upgrade = ["pip install --upgrade pip"] * bool(group)
    return [*upgrade, f"pip install {' '.join(wanted)}"] if wanted else []


def _tool(name: str) -> str:
    """Installs a tool where it is thrown away, so that it cannot disturb the project's packages."""
    return f"python3 -m venv /tmp/{name} && /tmp/{name}/bin/pip install {name}"


def _node(project: Project) -> Iterator[Suggestion]:
    if "package.json" not in project.paths:
        return
    package = _parsed(json.loads, project.read("package.json"))
    manager, setup = _node_installs(project, str(package.get("packageManager", "")))
    scripts = _table(package, "scripts")
    test, dashes = f"{manager} test", " --" * (manager == "npm")
    # Arguments reach only the last command of the script.
    last = re.split(r"&&|\|\||;", str(scripts.get("test", "")))[-1].split()
    if "vitest" in last:
        test += f'{dashes} --reporter=default --reporter=junit --outputFile.junit="$JUNIT"'
    elif "jest" in last:
        setup.append("npm install --global jest-junit")
        reporters = '--reporters=default --reporters="$SETUP/lib/node_modules/jest-junit"'
        test = f'JEST_JUNIT_OUTPUT_FILE="$JUNIT" {test}{dashes} {reporters}'
    elif "mocha" in last:
        # Mocha takes one reporter, so a failure is run again for its report.
        xunit = '--reporter xunit --reporter-option output="$JUNIT"'
        test += f" || {{ {test}{dashes} {xunit}; exit 1; }}"
    elif "--test" in last and not any(word.startswith("--test-reporter") for word in last):
        pairs = (("spec", "stdout"), ("junit", "$JUNIT"))
        options = (f"--test-reporter={kind} --test-reporter-destination={to}" for kind, to in pairs)
        test = f'NODE_OPTIONS="{" ".join(options)}" {test}'
    # What a set-up builds is not kept, so each run builds its own tree.
    run = f"{manager} run build || exit\n" * ("build" in scripts) + test
    files = _from_root([name for name in _NODE_FILES if name in project.paths])
    if "workspaces" in package or "pnpm-workspace.yaml" in project.paths:
        files.append("**/package.json")
    yield Suggestion("Node", "node", Check("node", run, setup="\n".join(setup), setup_files=files))


def _node_installs(project: Project, declared: str) -> tuple[str, list[str]]:
    named = re.match(r"(?:pnpm|yarn)(@\d[\d.]*)", declared)
    version = named[1] if named else ""
    if "pnpm-lock.yaml" in project.paths:
        return "pnpm", [f"npm install --global pnpm{version or '@10'}", "pnpm install"]
    if "yarn.lock" in project.paths and "__metadata:" in project.read("yarn.lock"):
        return "yarn", [f"npm install --global @yarnpkg/cli-dist{version}", "yarn install"]
    if "yarn.lock" in project.paths:
        return "yarn", ["npm install --global yarn", "yarn install --frozen-lockfile"]
    is_locked = "package-lock.json" in project.paths or "npm-shrinkwrap.json" in project.paths
    return "npm", ["npm ci" if is_locked else "npm install"]


def _go(project: Project) -> Iterator[Suggestion]:
    if "go.mod" in project.paths:
        setup = "go mod download\ngo install gotest.tools/gotestsum@latest"
        run = 'gotestsum --junitfile "$JUNIT" ./...'
        check = Check("go", run, setup=setup, setup_files=["go.mod", "go.sum"])
        yield Suggestion("Go", "go", check)


def _from_root(names: list[str]) -> list[str]:
    return [f"/{name}" if "*" in name else name for name in names]


def _first(wanted: Collection[str], among: Collection[str]) -> str:
    return next((name for name in wanted if name in among), "")


def _parsed(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    try:
        return _table(parse(text))
    except (ValueError, RecursionError):
        return {}


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
