"""The browser's threads. Workers subscribe to the state and return results on the UI thread."""
