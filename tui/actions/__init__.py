"""The key map, and the action handlers that change the state. Those with dialogs are in screens."""
