"""Running the program: verdicts, timings and the tensor inspector."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.tui.jobs import Job
from workbench.tui.position import Position, Selection
from workbench.tui.screens.workspace import Workspace
from workbench.tui.text import counted

if TYPE_CHECKING:
    from workbench.tui.probes import Probed
    from workbench.tui.session import Session
    from workbench.verify import StepVerdict


class Running(Workspace):
    def action_run(self) -> None:
        if session := self.session:
            first = self.position.step
            self.jobs.start(
                "run", "running", lambda job: self._run_all(job, session, first), self.say
            )

    def action_mismatch(self) -> None:
        def arrive(found: StepVerdict | None) -> None:
            if found is None:
                self.on_learned()
                return self.say("No mismatch was found; press r to see each step's verdict.")
            op = found.first_bad_op
            return self.go(Position(found.index), Selection(after=op.id) if op else None)

        if session := self.session:
            label = "looking for the first mismatch"
            self.jobs.start("mismatch", label, lambda job: session.first_mismatch(), arrive)

    def action_inspect(self) -> None:
        scene, selection = self.scene, self.selection
        op = scene.op_of(selection) if scene else None
        if scene is None or op is None or not (op.operands or op.results):
            return self.say("To inspect tensors, first move to an op that reads or makes one.")
        from workbench.tui.probes import probe_op

        return self._inspect(lambda iteration: probe_op(scene, selection, iteration))

    def action_inspect_output(self, number: int) -> None:
        from workbench.tui.probes import probe_output

        if scene := self.scene:
            self._inspect(lambda iteration: probe_output(scene, number))

    def action_cancel(self) -> None:
        self.jobs.cancel()

    def _inspect(self, probe: Callable[[int], Probed]) -> None:
        from workbench.tui.screens.inspector import Inspector

        self.app.push_screen(Inspector(probe))

    def _run_all(self, job: Job, session: Session, first: int) -> str:
        """Verify the step in sight and then the others; then time them. Gives a summary."""
        names = session.names
        others = [index for index in range(1, len(names)) if index != first]
        order = [first, *others] if first else others
        for done, index in enumerate(order):
            job.label, job.fraction = f"verifying {names[index]}", done / len(order) / 2
            session.verdict(index)
            job.report(self.on_learned)
        timed = [index for index in range(len(names)) if index == 0 or session.trace.changed(index)]
        for done, index in enumerate(timed):
            job.fraction = (1 + done / len(timed)) / 2
            session.time([index], job.describe)
            job.report(self.on_learned)
        return _summary([session.verdicts[index].verdict for index in order])


def _summary(verdicts: list[str]) -> str:
    tally = ", ".join(f"{verdicts.count(kind)} {kind}" for kind in dict.fromkeys(sorted(verdicts)))
    hint = "m goes to the mismatch" if "mismatch" in verdicts else "see 4 Outputs and 5 Timings"
    return (
        f"Ran {counted(len(verdicts), 'step')}: {tally}; {hint}." if verdicts else "Ran the input."
    )
