"""The channel: what it holds, where it is kept, and every change to it."""
