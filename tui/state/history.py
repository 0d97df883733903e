"""The undo and redo stacks."""

from posterm.tui.state.view import ViewState

_MAX_UNDO_STEPS = 500


class ViewHistory:
    def __init__(self) -> None:
        self._undo_stack: list[ViewState] = []
        self._redo_stack: list[ViewState] = []
        self._gesture: object = None

    def push_view(self, view: ViewState, gesture: object = None) -> None:
        """Add an undo step. Consecutive changes with an equal `gesture` (a drag) are one step."""
        if gesture is None or gesture != self._gesture:
            self._undo_stack = [*self._undo_stack[-_MAX_UNDO_STEPS:], view]
        self._redo_stack, self._gesture = [], gesture

    def discard_view(self, view: ViewState) -> None:
        """Drop the latest undo step if it restores `view`, after a change was rolled back."""
        if self._undo_stack and self._undo_stack[-1] == view:
            self._undo_stack.pop()
            self._gesture = None

    def pop_undo(self, current_view: ViewState) -> ViewState | None:
        return self._pop_view(current_view, self._undo_stack, self._redo_stack)

    def pop_redo(self, current_view: ViewState) -> ViewState | None:
        return self._pop_view(current_view, self._redo_stack, self._undo_stack)

    def _pop_view(
        self, current_view: ViewState, source: list[ViewState], target: list[ViewState]
    ) -> ViewState | None:
        self._gesture = None
        if not source:
            return None
        target.append(current_view)
        return source.pop()
