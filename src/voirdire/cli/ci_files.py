"""The files of `run --junit` and `--summary`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from voirdire.errors import Exit, InputError, VoirdireError
from voirdire.files.rows import would_find
from voirdire.pipeline.ci_reports import Ending, junit, summary_in_markdown
from voirdire.pipeline.publish import Summary
from voirdire.results.inputs import refuse_to_replace
from voirdire.settings.project import Project
from voirdire.store.output import Output
from voirdire.withholding import public_error


class CiFiles:
    """They are written however the run ends, so that an earlier run's never stand for this one."""

    def __init__(self, junit_file: Path | None, summary_file: Path | None, given: Sequence[Path]) -> None:
        """`given` are the input files that the command line names."""
        if junit_file and summary_file and junit_file.resolve() == summary_file.resolve():
            raise InputError("--junit and --summary need a file each.")
        wanted = (junit_file, junit), (summary_file, summary_in_markdown)
        self._files: dict[Path, Callable[[Ending], str]] = {path: form for path, form in wanted if path}
        self._given = given

    def tell(self, load: Callable[[], Project], score: Callable[[Project], Summary]) -> Summary:
        """Loads and runs the project. Until the run ends, the files say that it has not."""
        try:
            project = load()
        except Exception as error:
            self._refuse_inputs(None)
            self._write_error(error)
            raise
        self._refuse_inputs(project)
        self._write(Ending(Exit.INTERRUPTED, ["The run was stopped before its end."]))
        try:
            summary = score(project)
        except Exception as error:
            self._write_error(error)
            raise
        self._write(Ending.of(summary, project.out))
        return summary

    def _write(self, ending: Ending) -> None:
        """In place, since a CI system may have made the file, and watch it."""
        for path, form in self._files.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(form(ending), "utf-8")
            except OSError as error:
                raise VoirdireError(f"{path} cannot be written: {error.strerror}.") from None

    def _write_error(self, error: Exception) -> None:
        known = isinstance(error, VoirdireError)
        self._write(Ending(Exit.FAILED, [str(error) if known else public_error(error)]))

    def _refuse_inputs(self, project: Project | None) -> None:
        for path in self._files:
            if any(would_find(given.absolute(), path) for given in self._given):
                raise InputError(f"{path} is input to this run. Write to another name.")
            refuse_to_replace(path, project.out if project else Output(Path("results")), project)
