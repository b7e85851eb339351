"""Moving through the trace: by step, by single rewrite, and between any two steps."""

from dataclasses import replace

from workbench.tui.position import Position
from workbench.tui.screens.workspace import Workspace
from workbench.tui.widgets.steps import StepList


class Stepping(Workspace):
    def action_step(self, direction: int) -> None:
        step = self.steps.neighbour(direction)
        if step is not None:
            self.action_go_to_step(step)
        elif self.session:
            self.say(f"This is the {'last' if direction > 0 else 'first'} step.")

    def on_step_list_picked(self, event: StepList.Picked) -> None:
        if event.step != self.position.step:
            self.action_go_to_step(event.step)

    def action_rewrite(self, direction: int) -> None:
        """Past the end of a step, go on to the next one that changed anything."""
        if self.scene is None or self.session is None:
            return None
        step, rewrite = self.position.step, self.position.rewrite
        count = self.session.outcomes[step].rewrites if step in self.session.outcomes else 0
        entering = 1 if direction > 0 else -1
        if count > 1 and rewrite is None:
            return self.go(Position(step, entering))
        if count > 1 and rewrite is not None:
            wanted = (count if rewrite < 0 else rewrite) + direction
            if 1 <= wanted <= count:
                return self.go(Position(step, wanted))
        others = range(step + 1, len(self.session.names)) if direction > 0 else range(step)[::-1]
        for other in others:
            outcome = self.session.outcomes.get(other)
            if other == 0 or outcome is None or outcome.changed:
                return self.go(Position(other, entering))
        return self.say(f"There is no {'later' if direction > 0 else 'earlier'} rewrite.")

    def action_baseline(self) -> None:
        marking = self.position.baseline is None
        baseline = self.position.step if marking else None
        self.go(replace(self.position, rewrite=None, baseline=baseline))

    def action_fold(self) -> None:
        self.steps.folded = not self.steps.folded
        self.on_learned()
