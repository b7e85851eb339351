"""Every key of the main screen. The bindings, the help and the command palette are made from it."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Key(NamedTuple):
    """`keys` as the user reads them, separated by spaces."""

    keys: str
    action: str
    meaning: str


VIEW_NAMES = ("IR", "Graph", "Kernel", "Outputs", "Timings", "Buffers")

SCREEN_KEYS = {
    "Steps": (
        Key("]", "step(1)", "Next step"),
        Key("[", "step(-1)", "Previous step"),
        Key("}", "rewrite(1)", "Next single rewrite"),
        Key("{", "rewrite(-1)", "Previous single rewrite"),
        Key("b", "baseline", "Compare other steps with this one, or stop"),
        Key("z", "fold", "Fold or unfold the steps that changed nothing"),
    ),
    "Views": (
        Key("1", "view(0)", "IR: the text, before and after"),
        Key("2", "view(1)", "Graph: the change and its neighbours"),
        Key("3", "view(2)", "Kernel: the generated CUDA or C"),
        Key("4", "view(3)", "Outputs: is the step still right?"),
        Key("5", "view(4)", "Timings: is it faster?"),
        Key("6", "view(5)", "Buffers: lifetimes and sharing"),
        Key("+", "zoom", "Zoom the view to the whole screen, or go back"),
    ),
    "Running": (
        Key("r", "run", "Run: verify and time every step"),
        Key("m", "mismatch", "Go to the first mismatch"),
        Key("i", "inspect", "Run to the selected op and inspect its tensors"),
        Key("escape", "cancel", "Cancel the work under way"),
    ),
    "The selected op": (
        Key("c", "change(1)", "Next change"),
        Key("C", "change(-1)", "Previous change"),
        Key("d", "definition", "Go to the definition of an operand"),
        Key("f", "uses", "Follow a result to its uses"),
        Key("o", "lineage", "Origin: what made it, and what became of it"),
        Key("backspace", "back", "Back to the op before the last jump"),
        Key("/", "search", "Search"),
        Key("n", "search_again(1)", "Next match"),
        Key("N", "search_again(-1)", "Previous match"),
        Key("y", "copy", "Copy the line"),
    ),
    "The pipeline": (
        Key("a", "add_pass", "Add a pass after this step"),
        Key("x", "remove_pass", "Remove this step"),
        Key("K", "move_pass(-1)", "Move this pass earlier"),
        Key("J", "move_pass(1)", "Move this pass later"),
        Key("p", "configure_pass", "Set this pass's options"),
        Key("e", "edit", "Edit the IR in $EDITOR, and go on from there"),
        Key("S", "save", "Save this step's IR to a new file"),
        Key("u", "undo", "Undo a change to the pipeline"),
        Key("ctrl+r", "redo", "Redo it"),
    ),
    "The workbench": (
        Key("tab", "app.focus_next", "Next pane"),
        Key("shift+tab", "app.focus_previous", "Previous pane"),
        Key("? f1", "help", "Help"),
        Key("ctrl+p", "palette", "Command palette"),
        Key("t", "app.switch_theme", "Light or dark theme"),
        Key("ctrl+o", "app.pick", "Open another file"),
        Key("q ctrl+c", "app.quit", "Quit"),
    ),
}

ROW_KEYS = (
    Key("down j", "move(1)", "Down"),
    Key("up k", "move(-1)", "Up"),
    Key("pagedown space", "page(1)", "A page down"),
    Key("pageup", "page(-1)", "A page up"),
    Key("home g", "jump(0)", "To the top"),
    Key("end G", "jump(-1)", "To the bottom"),
    Key("enter", "choose", "Open what is under the cursor"),
)
CODE_KEYS = (
    Key("w", "wrap", "Wrap long lines, or not"),
    Key("right l", "pan(1)", "To the right column; unwrapped, scroll right"),
    Key("left h", "pan(-1)", "To the left column; unwrapped, scroll left"),
)
IR_KEYS = (Key("v", "variant", "Side by side, or in one column"),)
KERNEL_KEYS = (Key("v", "variant", "CUDA or C"),)
GRAPH_KEYS = (
    Key("v", "variant", "Both overlaid, before, or after"),
    Key("down j", "walk(0, 1)", "Select the node below"),
    Key("up k", "walk(0, -1)", "Select the node above"),
    Key("left h", "walk(-1, 0)", "Select the node to the left"),
    Key("right l", "walk(1, 0)", "Select the node to the right"),
    Key("shift+down pagedown", "pan(0, 1)", "Pan down; or drag with the mouse"),
    Key("shift+up pageup", "pan(0, -1)", "Pan up"),
    Key("shift+left H", "pan(-1, 0)", "Pan left"),
    Key("shift+right L", "pan(1, 0)", "Pan right"),
    Key("enter", "choose", "Expand a folded stub, or inspect an op"),
)
PROMPT_KEYS = (
    Key("down", "scroll_notes(1)", "Scroll the notes down"),
    Key("up", "scroll_notes(-1)", "Scroll the notes up"),
)
INSPECTOR_KEYS = (
    Key("]", "value(1)", "Next tensor of the op"),
    Key("[", "value(-1)", "Previous tensor"),
    Key("}", "iteration(1)", "Next loop iteration"),
    Key("{", "iteration(-1)", "Previous loop iteration"),
    Key("#", "ask_iteration", "Run to an iteration, by number"),
    Key("s", "ask_slice", "Choose the slice"),
)
LESSON_KEYS = (
    Key(".", "turn(1)", "Next page"),
    Key(",", "turn(-1)", "Previous page"),
    Key("A", "reveal", "Show the next answer or hint"),
    Key("E", "edit_answer", "Edit your answer to the exercise in $EDITOR"),
    Key("!", "check", "Check your answer"),
    Key("R", "run_code", "Run the lesson's Python passes"),
    Key("ctrl+l", "layout", "The lesson alone, the workbench alone, or both"),
)

HELP = {
    **SCREEN_KEYS,
    "In a list or in text": ROW_KEYS,
    "In the IR": (*IR_KEYS, *CODE_KEYS),
    "In the graph": GRAPH_KEYS,
    "In a kernel": KERNEL_KEYS,
    "In the tensor inspector": INSPECTOR_KEYS,
    "In a lesson": LESSON_KEYS,
}


def bindings(*groups: tuple[Key, ...]) -> list[BindingType]:
    return [
        Binding(
            key.keys.replace(",", "comma").replace(" ", ","), key.action, key.meaning, show=False
        )
        for group in groups
        for key in group
    ]
