"""The pytest plugin: it collects `.shader_test` scripts, and can sanitize and cover every shader that a test runs.

pytest loads this wherever nirshade is installed, so it imports the rest only when there is something to do.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from nirshade.debug.watch import Watch

_SHARED = "nirshade_coverage"  # between pytest-xdist's workers and their controller


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("nirshade", "shaders")
    group.addoption("--shader-sanitize", action="store_true", help="run every shader with the sanitizers")
    group.addoption("--shader-cov", action="store_true", help="report the line and branch coverage of shaders")
    group.addoption("--shader-lcov", metavar="FILE", help="write that coverage as LCOV too")
    group.addoption("--shader-timeout", type=float, default=60, metavar="SECONDS", help="for each draw of a script")


def pytest_configure(config: pytest.Config) -> None:
    sanitize, covers = config.option.shader_sanitize, config.option.shader_cov or config.option.shader_lcov
    if sanitize or covers:
        from nirshade.debug.watch import Watch

        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        watch = stack.enter_context(Watch(sanitize, bool(covers)))
        if covers:
            config.pluginmanager.register(_CoverageReport(config, watch))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return ScriptFile.from_parent(parent, path=file_path) if file_path.suffix.lower() == ".shader_test" else None


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScriptItem.from_parent(self, name=self.path.stem)


class ScriptItem(pytest.Item):
    def runtest(self) -> None:
        from nirshade.errors import printable
        from nirshade.testing.runner import run_script

        outcome = run_script(self.path, timeout=self.config.option.shader_timeout)
        if outcome.status == "skip":
            raise pytest.skip.Exception(printable(outcome.message), _use_item_location=True)
        if outcome.status == "fail":
            pytest.fail(printable(outcome.message), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


class _CoverageReport:
    def __init__(self, config: pytest.Config, watch: Watch) -> None:
        self.config = config
        self.coverage = watch.coverage
        self.path = config.option.shader_lcov and config.invocation_params.dir / config.option.shader_lcov
        if self.path and (self.path.is_dir() or not self.path.parent.is_dir()):  # now, since the run may be long
            raise pytest.UsageError(f"--shader-lcov needs a file in a folder that exists, not {self.path}")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.coverage.counts.update(dict(getattr(node, "workeroutput", {}).get(_SHARED, ())))

    def pytest_sessionfinish(self) -> None:
        from nirshade.files import write_whole

        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput[_SHARED] = list(self.coverage.counts.items())
        elif self.path and not self.config.option.collectonly:
            write_whole(self.path, self.coverage.to_lcov().encode(errors="surrogateescape"))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        from nirshade.errors import printable

        terminalreporter.section("shader coverage")
        has_run = bool(self.coverage.counts)
        terminalreporter.write_line(printable(str(self.coverage)) if has_run else "no shader with source lines ran")
